"""A lesson as data: its steps, the goals that they wait for and the readings that they watch."""
