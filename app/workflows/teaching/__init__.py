"""Lessons and exercises, which run on demo hosts only."""
