"""DNA, RNA and protein strings as letters by position, and as counts of short words."""

from collections import Counter
from itertools import product
from typing import Any, Self

import numpy as np
from sklearn.utils.validation import check_is_fitted

from .._core import Array
from .._core.numerics.linalg import spread_indices
from .._validation import check_count
from ._strings import StringTransformer, check_strings

_ALPHABETS = {"dna": "ACGT", "rna": "ACGU", "protein": "ACDEFGHIKLMNPQRSTVWY"}
_NUCLEIC_SHARE = 0.9  # of the letters; the rest may be mistakes, which are then named
_INSPECTED = 1000  # sequences, from which the alphabet is inferred
_USUAL_WORDS = 256  # by default, words are as long as gives at most this many kinds
_MOST_WORDS = 2**16
_MOST_COUNTED = np.iinfo(np.uint8).max


def _infer_alphabet(sequences: list[str]) -> str:
    letters = Counter("".join(sequences[k] for k in spread_indices(len(sequences), _INSPECTED)))
    if sum(letters[letter] for letter in "ACGTU") < _NUCLEIC_SHARE * letters.total():
        return _ALPHABETS["protein"]
    return _ALPHABETS["rna" if letters["U"] > letters["T"] else "dna"]


class SequenceFeatures(StringTransformer):
    """Strings of one length, as the letter at each position and the counts of short words.

    The counts let a model recognise a motif wherever it lies. Letter case is ignored.

    Parameters
    ----------
    alphabet : {"dna", "rna", "protein"} or str, optional
        A name, or the letters themselves. None infers one of the three names.
    word_length : int, optional
        Words of two letters up to this many are counted. None means 4 for DNA and RNA, and 1,
        which counts none, for proteins.

    Attributes
    ----------
    alphabet_ : str
        The letters.
    length_ : int
        The length of every sequence.
    word_length_ : int
        The longest words that are counted.

    Examples
    --------
    >>> from sklearn_lvbo.features import SequenceFeatures
    >>> features = SequenceFeatures(word_length=2).fit(["ACGT", "AAAA"])
    >>> dict(zip(features.get_feature_names_out(), features.transform(["aaat"])[0].tolist()))["AA"]
    2
    """

    def __init__(self, alphabet: str | None = None, word_length: int | None = None) -> None:
        self.alphabet = alphabet
        self.word_length = word_length

    def fit(self, X: Any, y: object = None) -> Self:
        """Find the alphabet and the length.

        Parameters
        ----------
        X : list of str
            Sequences.
        y : None
            Ignored.

        Returns
        -------
        self
            The transformer.
        """
        sequences = [sequence.upper() for sequence in check_strings(X, "sequences")]
        given = _infer_alphabet(sequences) if self.alphabet is None else self.alphabet
        letters = _ALPHABETS.get(given.lower(), given.upper()) if isinstance(given, str) else ""
        if not 2 <= len(set(letters)) == len(letters):
            raise ValueError(
                f"alphabet must be 'dna', 'rna', 'protein', or two or more different letters; got "
                f"{self.alphabet!r}."
            )
        longest = self.word_length
        if longest is None:
            longest = max(1, int(np.log2(_USUAL_WORDS) / np.log2(len(letters))))
        check_count("word_length", longest)
        if longest * np.log2(len(letters)) > np.log2(_MOST_WORDS):
            raise ValueError(f"word_length={longest} gives over {_MOST_WORDS:,} words. Lower it.")
        self.alphabet_ = letters
        ((self.length_, _),) = Counter(map(len, sequences)).most_common(1)
        self.word_length_ = min(longest, self.length_)
        self._codes(sequences)
        return self

    def _codes(self, sequences: list[str]) -> Array:
        """Each letter's place in the alphabet."""
        allowed = set(self.alphabet_)
        for row, sequence in enumerate(sequences):
            if len(sequence) != self.length_:
                raise ValueError(
                    f"Row {row} ({sequence!r}) has {len(sequence)} letters, and the others have "
                    f"{self.length_}. Align or pad them to one length."
                )
            if not allowed.issuperset(sequence):
                raise ValueError(
                    f"Row {row} ({sequence!r}) has the letter {min(set(sequence) - allowed)!r}, "
                    f"which is not in {self.alphabet_}. Correct it, or pass alphabet."
                )
        places = {ord(letter): place for place, letter in enumerate(self.alphabet_)}
        codes = np.frombuffer("".join(sequences).translate(places).encode("latin-1"), np.uint8)
        return codes.reshape(len(sequences), self.length_)

    def transform(self, X: Any) -> Array:
        """Compute the features. A sequence of another length or alphabet is named with its row.

        Parameters
        ----------
        X : list of str
            Sequences.

        Returns
        -------
        ndarray of shape (n_samples, n_features), of bytes
            An indicator for each position and letter, then the counts of words, up to 255.
        """
        check_is_fitted(self)
        codes = self._codes([sequence.upper() for sequence in check_strings(X, "sequences")])
        size = len(self.alphabet_)
        rows = np.arange(len(codes))
        parts = [np.eye(size, dtype=np.uint8)[codes].reshape(len(codes), -1)]
        words = codes.astype(np.int32)
        for length in range(2, self.word_length_ + 1):
            words = words[:, :-1] * size + codes[:, length - 1 :]
            counts = np.zeros((len(codes), size**length), dtype=np.uint8)
            for word in words.T:
                counts[rows, word] += counts[rows, word] < _MOST_COUNTED
            parts.append(counts)
        return np.hstack(parts)

    def get_feature_names_out(self, input_features: Any = None) -> Array:
        """Name the features.

        Parameters
        ----------
        input_features : None
            Ignored.

        Returns
        -------
        ndarray of str
            Such as ``G3`` for a G at the third position, and ``GAT`` for that word's count.
        """
        check_is_fitted(self)
        names = [f"{letter}{k + 1}" for k in range(self.length_) for letter in self.alphabet_]
        for length in range(2, self.word_length_ + 1):
            names += map("".join, product(self.alphabet_, repeat=length))
        return np.array(names, dtype=object)
