"""What a host is: its CPUs, NICs, queues and settings."""
