"""The map of queues by CPUs."""
