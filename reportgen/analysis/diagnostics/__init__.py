"""Tests on residuals, verdicts and remedies."""
