"""The words for each mean function and estimator: the only sections that know one kind of model from another."""
