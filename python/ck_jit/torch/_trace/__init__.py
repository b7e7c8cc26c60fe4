"""Finds the problems of a model by running it with no weights and no GPU."""
