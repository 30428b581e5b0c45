"""Transformers that turn molecules and sequences into numbers, for a study's ``features``."""

from ._molecules import MoleculeFeatures
from ._sequences import SequenceFeatures

__all__ = ["MoleculeFeatures", "SequenceFeatures"]
