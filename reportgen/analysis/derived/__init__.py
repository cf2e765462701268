"""Values worked out from parameters and constants."""
