"""YAML to a typed Config, with errors that give the line."""
