"""What a host counts, and the rates that follow from it."""
