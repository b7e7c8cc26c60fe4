"""Products, convolutions and norms with the work around them in the same launch."""
