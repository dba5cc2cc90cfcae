"""audit."""

from corral.cli.terminal import Verbs


def add(verbs: Verbs) -> None:
    pass
