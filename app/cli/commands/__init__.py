"""The commands. Each module lists its own in COMMANDS."""
