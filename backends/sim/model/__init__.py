"""From settings and offered traffic to rates. Pure functions that know no file format and no command."""
