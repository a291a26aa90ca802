"""The command line."""

import gc

# New objects. Python's default of 700 walks the heap again and again while modules load, and in every tick.
gc.set_threshold(70_000)
