"""The console's full screens."""
