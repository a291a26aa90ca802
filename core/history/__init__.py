"""What happened on a host, and when."""
