"""Putting files in place: whole, in turn, and over nothing but our own."""
