"""Two methods of measuring the same samples: the lines through their pairs of results, and the checks."""
