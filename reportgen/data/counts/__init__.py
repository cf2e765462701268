"""A response that is counted."""
