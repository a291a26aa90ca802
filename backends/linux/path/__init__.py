"""What Linux counts along the way of a packet, and who owns the sockets that lose some."""
