"""Runs under load, and the trials, sweeps and searches that are made of them."""
