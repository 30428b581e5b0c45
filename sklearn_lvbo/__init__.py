"""Bayesian optimization in a learned latent space, with fast scikit-learn GPLVMs."""

from ._reducers.bayesian_gplvm import BayesianGPLVM

__version__ = "0.1.0"

__all__ = ["BayesianGPLVM"]
