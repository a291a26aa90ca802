"""What the platforms' tunables share."""
