"""Simulated hosts: a scenario, its settings, a model of what follows from them, and the OS on top."""
