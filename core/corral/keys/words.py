"""The owner's 24 BIP-39 words, as people write them down and type them back.

Errors name positions, never words: a mistyped word is still most of a secret one.
"""

import re
import secrets
import unicodedata
from functools import cache

from mnemonic import Mnemonic

from corral.model.errors import CorralError

WORD_COUNT = 24
_QUIZ_SIZE = 3
_MAX_TEXT = 4000
_PREFIX = 4  # the English list is made so that four letters identify a word
_TOKEN = re.compile(r"(?P<number>[0-9]+)|(?P<word>[^\W_]+)")


def new_words() -> str:
    return _english().generate(strength=256)


def parse_words(text: str) -> str:
    """The words in full, in lower case, in order, with one space between them."""
    if len(text) > _MAX_TEXT:
        raise CorralError(
            "bad_word_count", f"That is far more than {WORD_COUNT} words. Enter only the words."
        )
    words = []
    for position, typed in _positioned(text):
        word = _complete(typed)
        if word is None:
            raise CorralError(
                "unknown_word",
                f"Word {position} is not on the list of recovery words. Check its spelling.",
            )
        words.append(word)
    if len(words) != WORD_COUNT:
        raise CorralError(
            "bad_word_count",
            f"Corral needs {WORD_COUNT} recovery words and got {len(words)}. "
            "Check them against your paper.",
        )
    canonical = " ".join(words)
    if not _english().check(canonical):
        raise CorralError(
            "bad_word_checksum",
            "The words fail their checksum, so one is wrong or out of order. "
            "Check each against your paper.",
        )
    return canonical


def quiz() -> list[int]:
    """Which words to ask for, counted from 0."""
    return sorted(secrets.SystemRandom().sample(range(WORD_COUNT), _QUIZ_SIZE))


def check_quiz(words: str, answers: dict[int, str]) -> None:
    """Raise unless every answer is the word at its position. Messages count from 1."""
    if not answers:
        raise CorralError("wrong_word", "No words were entered. Type them from your paper.")
    expected = dict(enumerate(words.split()))
    for position, answer in sorted(answers.items()):
        given = [_complete(typed) for _, typed in _positioned(answer[:_MAX_TEXT])]
        if given != [expected.get(position, "")]:
            raise CorralError(
                "wrong_word", f"Word {position + 1} does not match. Check what you wrote down."
            )


@cache
def _english() -> Mnemonic:
    return Mnemonic("english")


def _complete(typed: str) -> str | None:
    wordlist = _english().wordlist
    if len(typed) < _PREFIX:
        return typed if typed in wordlist else None
    return next((word for word in wordlist if word.startswith(typed)), None)


def _positioned(text: str) -> list[tuple[int, str]]:
    """Each typed word with its position, sorted by the numbers where those are not in order."""
    plain = unicodedata.normalize("NFKC", text).casefold()
    plain = "".join(char for char in plain if unicodedata.category(char) != "Cf")
    numbers: list[int] = []
    words: list[tuple[int, str]] = []
    position = 1
    for token in _TOKEN.finditer(plain):
        if token["number"]:
            position = int(token["number"][:9])
            numbers.append(position)
        else:
            words.append((position, token["word"]))
            position += 1
    if numbers == sorted(numbers):
        return list(enumerate((word for _, word in words), start=1))
    words.sort()
    in_sequence = [position for position, _ in words] == list(range(1, len(words) + 1))
    if len(words) == WORD_COUNT and not in_sequence:
        raise CorralError(
            "bad_word_numbers",
            f"The numbers do not run from 1 to {WORD_COUNT}, so the order of the words is "
            "unclear. Correct the numbers, or enter the words in order without them.",
        )
    return words
