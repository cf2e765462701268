"""Standards, blanks and samples."""
