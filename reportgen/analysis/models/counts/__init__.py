"""The parts of a fit to counts: their distributions, links, scoring and checks."""
