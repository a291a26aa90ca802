"""Everything that touches a host: transports, platforms, load tools and the simulator."""
