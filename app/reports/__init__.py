"""Hosts and comparisons as text and JSON."""
