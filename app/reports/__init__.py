"""Hosts, findings and results as text, JSON, CSV, Markdown and HTML."""
