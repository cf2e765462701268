"""Many reports, or many builds of one, on a page."""
