"""Split texts in any script into words and pairs of words, each known by a 32-bit hash.

The hashes are stored with a model, so a change to how they are made needs a new model format.
"""

import unicodedata
from collections.abc import Sequence
from functools import cache
from typing import NamedTuple

import numpy as np

from hinsight_core.arrays import Bytes, Ints, Longs
from hinsight_core.compiled import inlined, kernel
from hinsight_core.graph.adjacency import offsets_of

MOST_WORDS = 128  # Of one text. The rest is not read.

_MOST_CHARACTERS = 16 * MOST_WORDS
_SEPARATOR, _ACCENT, _MARK, _LETTER, _CHARACTER = range(5)
_FIRST_RARE_IDEOGRAPH = 0x20000
# Scripts that put no space between words: Thai and Lao, Myanmar, Khmer, kana and Han. Each character counts as a word.
_UNSPACED = ((0x0E00, 0x0F00), (0x1000, 0x10A0), (0x1780, 0x1800), (0x3040, 0x3100), (0x3400, 0xA000))
_FNV_START, _FNV_PRIME = 0x811C9DC5, 0x01000193


class Hashes(NamedTuple):
    """Terms, each with the position of the text or node that holds it."""

    owners: Ints
    terms: Ints

    @staticmethod
    def joined(parts: Sequence["Hashes"]) -> "Hashes":
        nothing = np.empty((2, 0), np.int32)
        return Hashes(*(np.concatenate(column) for column in zip(nothing, *parts, strict=True)))


def hash_words(texts: Sequence[str | None], pairs: bool) -> Hashes:
    """Case and accents are ignored. Neighbouring characters of an unspaced script are paired even without `pairs`."""
    folded = [unicodedata.normalize("NFKD", text[:_MOST_CHARACTERS]).casefold() if text else "" for text in texts]
    characters = np.frombuffer("".join(folded).encode("utf-32-le"), np.int32)
    found = Hashes(*np.empty((2, 2 * min(len(characters), MOST_WORDS * len(texts))), np.int32))
    count = _hash_words(characters, offsets_of([len(text) for text in folded]), _classes(), pairs, found)
    return Hashes(found.owners[:count], found.terms[:count])


@cache
def _classes() -> Bytes:
    """What each code point is to a word."""
    by_category = {"L": _LETTER, "N": _LETTER, "M": _MARK}
    categories = (unicodedata.category(chr(point))[0] for point in range(_FIRST_RARE_IDEOGRAPH))
    classes = np.array([by_category.get(category, _SEPARATOR) for category in categories], np.uint8)
    for first, end in _UNSPACED:
        classes[first:end][classes[first:end] == _LETTER] = _CHARACTER
    classes[0x0300:0x0370] = _ACCENT
    return classes


@kernel
def _hash_words(characters: Ints, starts: Longs, classes: Bytes, pairs: bool, found: Hashes) -> int:
    count = 0
    for text in range(len(starts) - 1):
        at, end, words, last_word, last_kind = starts[text], starts[text + 1], 0, 0, _SEPARATOR
        while at < end and words < MOST_WORDS:
            kind = _class_of(classes, characters[at])
            word, at = _mixed(_FNV_START, characters[at]), at + 1
            if kind < _LETTER:
                continue
            while at < end:
                following = _class_of(classes, characters[at])
                if following == _MARK or following == kind == _LETTER:
                    word = _mixed(word, characters[at])
                elif following != _ACCENT:
                    break
                at += 1
            found.owners[count], found.terms[count] = text, word
            count += 1
            if words and (pairs or kind == last_kind == _CHARACTER):
                found.owners[count], found.terms[count] = text, _mixed(_mixed(last_word, ord(" ")), word)
                count += 1
            words, last_word, last_kind = words + 1, word, kind
    return count


@inlined
def _class_of(classes: Bytes, point: int) -> int:
    return int(classes[point]) if point < len(classes) else _CHARACTER


@inlined
def _mixed(state: int, value: int) -> int:
    """A step of FNV-1a, whose high bits are folded down because a value may be wider than a byte."""
    state = (state ^ value) * _FNV_PRIME & 0xFFFFFFFF
    return state ^ state >> 15
