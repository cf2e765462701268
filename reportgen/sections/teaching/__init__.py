"""Sections that teach regression with the user's own data."""
