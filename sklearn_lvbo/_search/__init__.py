"""Bayesian optimization over a fitted latent space."""
