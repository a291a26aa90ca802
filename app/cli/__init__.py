"""The command line."""

import gc

# New objects. Python's default of 700 walks the heap again and again while modules load, and in every tick.
# This is more than the modules before the console make, and is set here so that it covers them all.
gc.set_threshold(70_000)
