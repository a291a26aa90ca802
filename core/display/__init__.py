"""Text, colours and scales for showing values."""
