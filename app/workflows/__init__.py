"""What a user does with a host, for the command line and the console alike."""
