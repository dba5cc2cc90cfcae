"""Guards in the Hooks' C. No parser reads its macros unexpanded, so this goes by brackets."""

import re
from itertools import groupby, pairwise
from typing import NamedTuple

# An operand still runs, since many of them fill a buffer or a slot.
EDITS = {"true": "((void)({}), 1)", "false": "((void)({}), 0)", "gone": "if (0) {}"}
REFUSALS, CHECKS = {"REQUIRE", "NEED", "DEMAND"}, {"charge", "REFUSE", "rollback"}
TOKEN = re.compile(
    r"""//[^\n]*|^\#(?:\\\n|[^\n])*|(?P<code>"[^"]*"|'[^']*'|\w+|->|<<|>>|&&|\|\||[-+*|&<>=!]=|\S)""",
    re.MULTILINE,
)
BETWEEN = {";", ",", "?", ":", "{", "=", "+=", "-=", "*=", "|=", "&=", "return", "else"}
COMPARISONS = {"==", "!=", "<", "<=", ">", ">="}
NEUTRAL = {"||": "false", "&&": "true", "|": "false", "&": "true"}  # loosest first


class Token(NamedTuple):
    """A pair of brackets is one token, with the text of the first."""

    text: str
    start: int
    end: int
    inside: tuple = ()


def _tokens(source):
    levels = [[]]
    for match in TOKEN.finditer(source):
        if not (text := match["code"]):
            continue
        if text in ")]}":
            first, *inside = levels.pop()
            levels[-1].append(first._replace(end=match.end(), inside=tuple(inside)))
        else:
            levels += [[]] * (text in "([{")
            levels[-1].append(Token(text, *match.span()))
    return levels[0]


def _split(tokens, marks):
    return [[*part] for mark, part in groupby(tokens, lambda t: t.text in marks) if not mark]


def _bare(tokens):
    return _bare(tokens[0].inside) if [t.text for t in tokens] == ["("] else tokens


class Reader:
    def __init__(self, source):
        # The Hooks join conditions with & and | too, and use a plain int only for a truth.
        self.truths = {"SAME", *re.findall(r"\bint (\w+)", source)}

    def is_condition(self, tokens):
        texts = [token.text for token in _bare(tokens)]
        plain = texts[0] in {"!", *self.truths} or COMPARISONS.intersection(texts)
        return "?" not in texts and bool(plain or self.compound(_bare(tokens)))

    def compound(self, tokens):
        for operator, neutral in NEUTRAL.items():
            if len(parts := _split(tokens, {operator})) > 1:
                logical = len(operator) == 2 or any(map(self.is_condition, parts))
                return (neutral, parts) if logical else None
        return None

    def forced(self, tokens, value):
        """The edits that keep this condition, or each part of it, from ever being otherwise."""
        if len(choice := _split(tokens := _bare(tokens), {"?", ":"})) == 3:
            for branch in choice[1:]:
                yield from self.forced(branch, value)
            return
        neutral, parts = self.compound(tokens) or (None, ())
        if neutral != value:  # or forcing the whole would only repeat its parts
            yield tokens, value
        for part in parts:
            yield from self.forced(part, neutral)

    def edits(self, tokens, message=""):
        """Tokens, edit and message of each guard."""
        for part in _split(tokens, BETWEEN):
            while part[0].text == "if" and len(part) > 2:
                part = part[2:]
            if found := self.compound(part):
                yield from ((*edit, message) for edit in self.forced(part, found[0]))
        for at, token in enumerate(tokens):
            before, after = tokens[at - 1].text if at else "", tokens[at + 1 : at + 2]
            words = message
            if before in REFUSALS:
                condition, refusal, *_ = _split(token.inside, {","})
                words = refusal[0].text.strip('"')
                yield from ((*edit, words) for edit in self.forced(condition, "true"))
            elif before in CHECKS:
                yield tokens[at - 1 : at + 1], "gone", token.inside[-1].text
            elif before == "if" and after[0].text == "return":
                for value in ("true", "false"):
                    yield from ((*edit, "") for edit in self.forced(token.inside, value))
            yield from self.edits(token.inside, words)


def sites(source):
    """Start, end, edit, function and message of each."""
    reader = Reader(source)
    for (name, parameters), (_, body) in pairwise(pairwise(_tokens(source))):
        if (parameters.text, body.text) == ("(", "{"):
            for tokens, edit, message in reader.edits(body.inside):
                yield tokens[0].start, tokens[-1].end, edit, name.text, message
