"""Phrases and marks that the sections share."""
