"""The values of a nominal column: which spellings are one value, and which fitted level that is."""

from collections.abc import Callable, Collection, Iterable, Mapping

import numpy as np

from silvics.data.numerals import BLANKS, GAPS, TRUTHS, plain_number
from silvics.data.schema import Level
from silvics.files.cells import cell_text, word_key

_INITIALS = ({"y", "n"}, {"t", "f"}, {"m", "f"})


def grouped(words: Iterable[str], key: Callable[[str], object]) -> dict[object, list[str]]:
    """The `words` that have each key, in order."""
    groups: dict[object, list[str]] = {}
    for word in words:
        groups.setdefault(key(word), []).append(word)
    return groups


def unify(counts: Mapping[str, int]) -> tuple[dict[str, str], list[list[str]]]:
    """The usual spelling of each value that has another, and the look-alikes that stay apart."""
    groups = grouped(sorted(counts, key=lambda word: (-counts[word], word)), word_key)
    usual, apart = {}, []
    for spellings in groups.values():
        if len(spellings) == 1 or _are_one_word(spellings, groups):
            usual.update(dict.fromkeys(spellings[1:], spellings[0]))
        else:
            apart.append(spellings)
    return usual, apart


def _are_one_word(spellings: list[str], neighbours: Collection[object]) -> bool:
    """Whether `spellings` of one `word_key` mean the same, in a column with the keys `neighbours`.

    Yes, yes and YES do. Case carries meaning inside a word (hid, hId) and in short codes (AA, Aa).
    """
    if len({word.rstrip(".").replace(" ", "") for word in spellings}) == 1:
        return True
    folded = word_key(spellings[0])
    if len(folded) <= 2 and folded not in ("no", "ok"):
        return len(neighbours) <= 2 and any(set(neighbours) <= pair for pair in _INITIALS)
    return not any(
        part not in (part.lower(), part.upper(), part.title(), part.capitalize())
        for word in spellings
        for part in word.split()
    )


class Levels:
    """The levels of a fitted nominal feature, or the classes of a model."""

    def __init__(self, levels: Iterable[Level]) -> None:
        given = [level.item() if isinstance(level, np.generic) else level for level in levels]
        self.known = {level for level in given if level is not None}
        self.words = {cell_text(level): level for level in given if level is not None}
        self.has_text = any(isinstance(level, str) for level in given)
        self._alike = grouped(self.words, word_key)
        self._equal = grouped(self.words, plain_number)
        truths = {TRUTHS.get(word_key(word)): level for word, level in self.words.items()}
        self._truths = truths if None not in truths and len(truths) == len(self.words) else {}
        # If the fitted column had gaps and no level NA, whatever read it took NA for one.
        self._gaps = GAPS if None in given or not self.has_text else BLANKS

    def find(self, cell: object) -> Level:
        """The level that a cell stands for, None if it is missing, or else the unseen value."""
        if isinstance(cell, str) and cell in self.known:
            return cell
        if (text := cell_text(cell)) in self.words:
            return self.words[text]
        if text in self._gaps:
            return None
        alike = self._alike.get(word_key(text), [])
        if len(alike) == 1 and _are_one_word([text, *alike], self._alike):
            return self.words[alike[0]]
        if (truth := TRUTHS.get(word_key(text))) in self._truths:
            return self._truths[truth]
        if (number := plain_number(text)) is None:
            return text
        equal = self._equal.get(number, [])
        if (word := equal[0] if len(equal) == 1 else text.removesuffix(".0")) in self.words:
            return self.words[word]
        return text if self.has_text else int(number) if number.is_integer() else number
