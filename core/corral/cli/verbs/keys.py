"""init, passphrase."""

import os
import sys
from argparse import Namespace
from pathlib import Path

from corral.cli import session
from corral.cli.terminal import (
    Result,
    UsageError,
    Verbs,
    ask,
    interactive,
    note,
    progress,
)
from corral.model.errors import CorralError
from corral.owner.context import Owner

_CLEAR_SCREEN = "\x1b[2J\x1b[3J\x1b[H"


def new_passphrase(args: Namespace, variable: str) -> str | None:
    """None stands for the keyring."""
    from getpass import getpass

    from corral.keys.vault import MIN_PASSPHRASE

    if args.keyring:
        return None
    if (given := session.given_passphrase(variable)) is not None:
        return given
    if not interactive():
        raise UsageError(f"Name a file with the new passphrase in {variable}, or give --keyring.")
    while True:
        passphrase = getpass("New passphrase: ")
        if len(passphrase) < MIN_PASSPHRASE:
            note(f"That is too short: use at least {MIN_PASSPHRASE} characters.")
        elif passphrase == getpass("Again: "):
            return passphrase
        else:
            note("Those two differ.")


def typed_words(args: Namespace) -> str:
    from getpass import getpass

    from corral.keys.words import parse_words

    if args.words_file:
        return parse_words(session.read_text(args.words_file, "--words-file"))
    if not interactive():
        return parse_words(sys.stdin.read(2**16))
    text = getpass("Your 24 words (not shown as you type): ")
    while sum(word.strip(",.").isalpha() for word in text.split()) < 24 and (
        more := getpass("Go on, or press Enter if that is all: ")
    ):
        text += "\n" + more
    return parse_words(text)


def teach(words: str) -> None:
    """Show the words, then check from a clear screen that they were written down."""
    from corral.keys.words import check_quiz, quiz

    numbered = [f"{number:>2}. {word:<10}" for number, word in enumerate(words.split(), 1)]
    while True:
        note("Write these 24 words on paper. Whoever has them has all of your agents' money;")
        note("without them, a lost computer means lost money.\n")
        for start in range(0, len(numbered), 4):
            note("  ".join(numbered[start : start + 4]))
        ask("\nPress Enter once you have written them down. ")
        print(_CLEAR_SCREEN, end="", file=sys.stderr)
        try:
            return check_quiz(words, {at: ask(f"Word {at + 1}: ") for at in quiz()})
        except CorralError as error:
            note(error.message + "\n")


async def _init(owner: Owner, args: Namespace) -> Result:
    from corral.keys.files import write_private
    from corral.keys.words import new_words

    if owner.keys.exists:
        raise CorralError(
            "vault_exists",
            f"There are keys in {owner.home} already, and they were left as they are. For a "
            "forgotten passphrase or a damaged vault, use `corral passphrase --from-words`.",
        )
    if not args.restore and not args.words_file and not interactive():
        raise UsageError(
            "New words are shown only in a terminal. Run this in one, or give --words-file."
        )
    if not args.restore and args.words_file and os.path.lexists(args.words_file):
        raise UsageError("That file exists. Name a new one, or add --restore to use its words.")
    words = typed_words(args) if args.restore else new_words()
    passphrase = new_passphrase(args, "CORRAL_PASSPHRASE_FILE")
    step = (
        "Next, `corral discover` finds your agents." if args.restore else "Next: `corral account`."
    )
    written = None if args.restore or not args.words_file else Path(args.words_file)
    if written:
        write_private(written, words.encode() + b"\n", replace=False)
        step = f"Copy the words in {written} to paper, then delete that file. {step}"
    elif not args.restore:
        teach(words)
    progress("Sealing the vault")
    try:
        await owner.keys.create(words, passphrase)
    finally:
        if written and not owner.keys.exists:
            written.unlink()
    vault = owner.keys.vault
    shown = {"address": vault.owner_address, "sealing": vault.sealing, "home": str(owner.home)}
    return Result(shown, f"Your keys are sealed. Your address is {vault.owner_address}.\n{step}")


async def _passphrase(owner: Owner, args: Namespace) -> Result:
    variable = "CORRAL_NEW_PASSPHRASE_FILE"
    if args.from_words or args.words_file:
        await owner.keys.find_device()  # a watcher's keys are kept only if they are at hand
        await owner.keys.reseal(typed_words(args), new_passphrase(args, variable))
    else:
        old = session.current_passphrase(owner)
        await owner.keys.unlock(old)
        await owner.keys.change_passphrase(old, new_passphrase(args, variable))
    by = "the system keyring" if args.keyring else "the new passphrase"
    return Result({"sealing": owner.keys.vault.sealing}, f"The vault is now sealed by {by}.")


def add(verbs: Verbs) -> None:
    run = session.with_owner
    examples: tuple[str, ...] = (
        "corral init",
        "corral init --restore",
        "corral init --keyring --words-file words.txt",
    )
    init = verbs.add("init", run(_init), "create or restore your 24 words", *examples)
    init.add_argument("--restore", action="store_true", help="use words that you already have")
    init.add_argument(
        "--words-file", metavar="FILE", help="where new words are written, or old ones read"
    )

    examples = "corral passphrase", "corral passphrase --from-words"
    change = verbs.add("passphrase", run(_passphrase), "change how the vault is sealed", *examples)
    change.add_argument(
        "--from-words", action="store_true", help="after a forgotten passphrase or a damaged vault"
    )
    change.add_argument("--words-file", metavar="FILE", help="as --from-words, reading FILE")
    change.description = "Change how the vault is sealed. Scripts set CORRAL_NEW_PASSPHRASE_FILE."
    for verb in (init, change):
        verb.add_argument("--keyring", action="store_true", help="seal by the system keyring alone")
