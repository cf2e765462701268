"""A plate's wells, after the fit."""
