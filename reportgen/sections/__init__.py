"""Results to blocks: all the wording, a module for each section."""
