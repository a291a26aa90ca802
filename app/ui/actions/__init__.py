"""What a key sets going: its questions, and then its workflow."""
