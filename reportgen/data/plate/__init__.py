"""Microplates: their wells, and what a config means on one."""
