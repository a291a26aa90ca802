"""What the console asks, and the lists that it opens over a screen."""
