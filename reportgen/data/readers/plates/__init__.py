"""A plate reader's grids, and a layout, to a table with a row for each well."""
