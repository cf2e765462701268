"""Mean functions and estimators: the only part of the analysis that knows one kind of model from another."""
