"""Amounts read off a fit."""
