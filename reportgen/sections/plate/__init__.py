"""A plate, drawn."""
