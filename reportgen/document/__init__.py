"""A report as plain data that knows no statistics and no format."""
