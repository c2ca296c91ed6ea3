"""Values, thresholds and conditions in words."""

import math
import re
from collections.abc import Callable

import attrs
import numpy as np

from silvics.data.schema import FEW_VALUES, Bins, Feature, Level, Ranks
from silvics.render.conditions import Among, Condition, Range, as_levels, intervals

_WORD = re.compile(r"[^\W\d][\w.-]*")
_RESERVED = {"if", "then", "and", "or", "not", "is", "in", "missing", "otherwise", "true", "false"}
_LATEST_DATE = 9e12  # in seconds; later ones overflow a count of microseconds
_SIGNS = {"<=": "≤", ">=": "≥"}
_EXAMPLES = 5  # of a branch's many values
_LISTED_IN_RULES = 100  # with more values, each rule would repeat pages of them


def printable(text: str) -> str:
    """`text` on one line, with control characters spelled out."""
    return "".join(c if c.isprintable() else c.encode("unicode_escape").decode() for c in text)


def quoted(value: object) -> str:
    """A name, level or label that cannot be misread: a plain word, or else a Python literal."""
    if not isinstance(value, str):
        return "missing" if value is None else printable(str(value))
    if _WORD.fullmatch(value) and value.lower() not in _RESERVED:
        return str(value)
    return '"' + printable(value.replace("\\", "\\\\").replace('"', '\\"')) + '"'


def bare(value: object) -> str:
    """A name, level or label for a drawing, where its place shows what it is."""
    return "(missing)" if value is None else printable(str(value)).strip() or quoted(value)


def counted(number: int, one: str, many: str = "") -> str:
    return f"{number:,} {one if number == 1 else many or one + 's'}"


def ranking_note(feature: Feature) -> str:
    return (
        f"The {len(feature.source.levels):,} values of {quoted(feature.name)} are ranked by the "
        "target and cut in that order. The rules give them all."
    )


def _number(value: float) -> str:
    return repr(value).removesuffix(".0")


def _date(seconds: float) -> str:
    """The last microsecond that is within a threshold, in UTC."""
    micro = round(seconds * 1e6)
    moment = np.datetime64(micro - (micro / 1e6 > seconds), "us")
    return str(np.datetime_as_string(moment, unit="auto"))


@attrs.frozen
class Wording:
    """How the conditions on one feature are put."""

    feature: Feature
    #: Whether a threshold keeps the noise in the last bits of a midpoint, as 0.15000000000000002.
    exact: bool
    #: If the feature's name is the formula of a projection, the digits of its rounded thresholds.
    sum_digits: int | None = None

    def sentence(self, condition: Condition) -> str:
        """Such as `2 < age <= 5 or age is missing`, or `colour in {blue, red}`."""
        return " or ".join(self.alternatives(condition))

    def alternatives(self, condition: Condition) -> list[str]:
        """The tests of which a value meets one, if it meets the condition."""
        name, encoding = self.feature.name, self.feature.encoding
        name = name if self.sum_digits else quoted(name)
        if isinstance(condition, Among):
            if isinstance(encoding, Bins):
                ranges = intervals(encoding, condition)
                return [test for each in ranges for test in self._comparisons(name, each)]
            return [self._membership(name, condition)]
        if isinstance(encoding, Ranks):
            if self.exact and not self._has_legend:
                return [self._membership(name, as_levels(encoding, condition))]
            if self.exact:
                name = f"rank({name})"
            elif encoding.learned:
                return [f"{name} in {{{self._some_values(encoding, condition, quoted)}}}"]
        return self._comparisons(name, condition)

    def caption(self, condition: Condition) -> str:
        """The label of a branch that leaves a node which names the feature."""
        encoding = self.feature.encoding
        if isinstance(condition, Among):
            if isinstance(encoding, Bins):
                return " or ".join(map(self.caption, intervals(encoding, condition)))
            return ", ".join(bare(self.feature.levels[level]) for level in sorted(condition.levels))
        if isinstance(encoding, Ranks) and encoding.learned:
            return self._some_values(encoding, condition, bare)
        if not condition.has_numbers:
            return "is missing"
        bounds = [f"{_SIGNS.get(sign, sign)} {value}" for sign, value in self._bounds(condition)]
        return (" and ".join(bounds) or "is not missing") + " or missing" * condition.missing

    def legend(self, is_projected: bool) -> str:
        """What `rank(feature)` means in rules; nothing if they list its values instead."""
        ranks, name = self.feature.encoding, quoted(self.feature.name)
        if not (isinstance(ranks, Ranks) and (self._has_legend or is_projected)):
            return ""
        lines = []
        for rank in sorted(set(ranks.ranks) - {ranks.unseen}):
            values = Among(frozenset(ranks.between(rank - 1, rank).tolist()))
            lines.append(f"rank({name}) = {rank} if {self._membership(name, values)}\n")
        last = f"= {ranks.unseen}" if ranks.learned else "is missing"
        return "".join(lines) + f"rank({name}) {last} otherwise\n"

    @property
    def _has_legend(self) -> bool:
        return len(self.feature.source.levels) > _LISTED_IN_RULES

    def _membership(self, name: str, condition: Among) -> str:
        known = self.feature.source.levels
        levels = [quoted(known[level]) for level in sorted(condition.levels)]
        if len(levels) == 1 and not condition.negated:
            return f"{name} {'is' if levels == ['missing'] else '='} {levels[0]}"
        return f"{name} {'not in' if condition.negated else 'in'} {{{', '.join(levels)}}}"

    def _some_values(self, ranks: Ranks, condition: Range, word: Callable[[Level], str]) -> str:
        """The values of some ranks, or the first of them and the number of the rest."""
        found = ranks.between(*condition.limits)
        shown = found if len(found) <= FEW_VALUES else found[:_EXAMPLES]
        words = [word(ranks.levels[level]) for level in sorted(shown.tolist())]
        if len(shown) < len(found):
            words.append(f"{len(found) - len(shown):,} more")
        if condition.holds(ranks.unseen):
            words.append("any new value")
        return ", ".join(words)

    def _comparisons(self, name: str, condition: Range) -> list[str]:
        tests = []
        if condition.has_numbers:
            *lower, (sign, value) = self._bounds(condition) or [("is not", "missing")]
            before = "".join(f"{low} {above.replace('>', '<')} " for above, low in lower)
            tests.append(f"{before}{name} {sign} {value}")
        if condition.missing or not tests:
            tests.append(f"{name} is missing")
        return tests

    def _bounds(self, condition: Range) -> list[tuple[str, str]]:
        bounds = []
        if condition.low is not None:
            bounds.append(self._bound(condition.low, ">", ">="))
        if condition.high == -math.inf:
            bounds.append(("=", "-inf"))
        elif condition.high < math.inf:
            bounds.append(self._bound(condition.high, "<=", "<"))
        return bounds

    def _bound(self, threshold: float, sign: str, sign_if_rounded_up: str) -> tuple[str, str]:
        """`x <= 2.4499999999999997` is shorter, and just as true, as `x < 2.45`."""
        ranks = self.feature.encoding
        if self.sum_digits and not self.exact:
            rounded = _number(float(f"{threshold:.{self.sum_digits}g}"))
            return _SIGNS.get(sign, sign), rounded.replace("-", "−")
        if (
            isinstance(ranks, Ranks)
            and not self.exact
            and len(below := ranks.between(-1, threshold))
        ):
            return sign, quoted(ranks.levels[below[-1]])
        if self.feature.source.kind == "date" and abs(threshold) < _LATEST_DATE:
            return sign, _date(threshold)
        short = float(f"{threshold:.12g}")
        is_noise = not self.exact and abs(short - threshold) <= 2 * math.ulp(threshold)
        if is_noise or short == math.nextafter(threshold, math.inf):
            return sign_if_rounded_up if short > threshold else sign, _number(short)
        return sign, _number(threshold)
