"""Widgets are given values, draw them and post messages. They do no I/O."""
