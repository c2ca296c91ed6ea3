"""Parse `name(option=value, ...)`. A spec is read, never evaluated."""

import re
from collections.abc import Iterator
from typing import Any, NamedTuple

MAX_LENGTH = 10_000
MAX_DEPTH = 20

NAME = re.compile(r"[^\W\d][\w.-]*")
_TOKEN = re.compile(r"""'[^']*'|"[^"]*"|[\w.+-]+|\S""")
_WORDS = {"true": True, "false": False, "none": None}
_CLOSERS = {"(": ")", "[": "]"}


class Spec(NamedTuple):
    """A name and its options. An option that is itself a spec is kept as text."""

    name: str
    options: dict[str, Any]


def parse_spec(text: str) -> Spec:
    """Values are numbers, true, false, none, words, quoted text, tuples, or further specs."""
    if len(text) > MAX_LENGTH:
        raise ValueError(f"A spec may have {MAX_LENGTH:,} characters; this has {len(text):,}")
    parser = _Parser(text)
    spec = parser.spec(depth=0)
    if parser.peek():
        raise parser.error("the end")
    return spec


class _Parser:
    def __init__(self, text: str) -> None:
        self.text = text
        self.tokens = list(_TOKEN.finditer(text))
        self.at = 0

    def peek(self, ahead: int = 0) -> str:
        """The next token, or nothing at the end."""
        at = self.at + ahead
        return self.tokens[at][0] if at < len(self.tokens) else ""

    def take(self) -> str:
        self.at += 1
        return self.peek(-1)

    def error(self, wanted: str) -> ValueError:
        found = repr(self.peek()) if self.peek() else "the end"
        return ValueError(
            f"Cannot read the spec {self.text!r}: expected {wanted}, but found {found}. "
            "A spec looks like name or name(option=value, option=value)"
        )

    def name(self, wanted: str) -> str:
        if not NAME.fullmatch(self.peek()):
            raise self.error(wanted)
        return self.take()

    def items(self, depth: int) -> Iterator[None]:
        """Yield once for each comma-separated item between a pair of brackets."""
        if depth >= MAX_DEPTH:
            raise ValueError(f"A spec may nest {MAX_DEPTH} brackets deep; this nests deeper")
        closer = _CLOSERS[self.take()]
        while self.peek() != closer:
            yield
            if self.peek() == ",":
                self.take()
            elif self.peek() != closer:
                raise self.error(f"',' or '{closer}'")
        self.take()

    def spec(self, depth: int) -> Spec:
        spec = Spec(self.name("a name"), {})
        for _ in self.items(depth) if self.peek() == "(" else ():
            option = self.name("an option's name")
            if option in spec.options:
                raise ValueError(f"The spec {self.text!r} gives {option} twice")
            if self.peek() != "=":
                raise self.error(f"'=' after {option}")
            self.take()
            spec.options[option] = self.value(depth + 1)
        return spec

    def value(self, depth: int) -> Any:
        token = self.peek()
        if token in _CLOSERS:
            return tuple([self.value(depth + 1) for _ in self.items(depth)])
        if self.peek(1) == "(":
            start = self.at
            self.spec(depth)
            return self.text[self.tokens[start].start() : self.tokens[self.at - 1].end()]
        if len(token) > 1 and token[0] in "'\"":
            return self.take()[1:-1]
        for number in (int, float):
            try:
                value = number(token)
            except ValueError:
                continue
            self.take()
            return value
        word = self.name("a value")
        return _WORDS.get(word.lower(), word)
