"""Linux: what to ask, how to read the answers, and the commands that change things."""
