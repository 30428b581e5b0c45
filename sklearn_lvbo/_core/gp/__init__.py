"""The exact and the collapsed Gaussian process."""
