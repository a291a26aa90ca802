"""Loads and runs, and what trials and sweeps of them prove."""
