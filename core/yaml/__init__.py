"""Hand-written YAML, read forgivingly: as text that knows its line, and as typed values."""
