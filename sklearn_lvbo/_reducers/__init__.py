"""The estimators that learn a latent space."""
