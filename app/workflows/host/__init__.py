"""An open host, and the one path by which it is read."""
