"""Samples, controls and standards."""
