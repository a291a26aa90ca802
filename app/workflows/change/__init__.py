"""The one path by which a host is changed, and changed back."""
