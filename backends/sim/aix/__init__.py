"""A simulated AIX partition: its commands, in their published formats."""
