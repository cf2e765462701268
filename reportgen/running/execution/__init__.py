"""Other processes and machines."""
