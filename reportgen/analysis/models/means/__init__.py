"""The mean functions: a sum of terms, or a curve."""
