"""Searches for a preset's start: over a grid, and for the curves that have more local minima than a grid can hold."""
