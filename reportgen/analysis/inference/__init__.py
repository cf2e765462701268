"""Estimates, intervals, predictions and comparisons, for any fit."""
