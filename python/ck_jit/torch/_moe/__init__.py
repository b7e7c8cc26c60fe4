"""Mixtures of experts, and the grouped product under them."""
