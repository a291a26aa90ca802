"""What nictune reads from and writes to disk. Every format carries a version."""
