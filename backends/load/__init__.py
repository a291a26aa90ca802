"""Load generators, run on clients against the host."""
