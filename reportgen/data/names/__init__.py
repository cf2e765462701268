"""Names as a config and a header write them."""
