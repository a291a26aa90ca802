"""The way of a packet through a host, and where on it packets are lost."""
