"""Transports answer small requests with text. They know nothing of interrupts."""
