"""The master: the aggregating algorithm, for many cells at once."""
