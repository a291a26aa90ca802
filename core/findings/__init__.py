"""What is wrong with a host, why it matters, and the settings that would put it right."""
