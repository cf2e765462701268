"""A module for each subcommand, imported only when it is the one asked for."""
