"""A change to a host: its commands, their read-back, and the undo."""
