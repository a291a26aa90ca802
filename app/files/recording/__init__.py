"""Snapshots that reach the disk frame by frame, and are read without being held in memory."""
