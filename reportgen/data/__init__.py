"""Files and frames to a Table that remembers each row's line, and a Table to the Sample that is fitted."""
