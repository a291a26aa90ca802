"""The command line and the console, both thin over the workflows."""
