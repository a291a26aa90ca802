"""The map as a value: where each queue sits, its rows and cells, and which of them are on show."""
