"""Which CPUs should take which queues."""
