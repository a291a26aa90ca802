"""AIX: base commands, their output, and the commands that tune it."""
