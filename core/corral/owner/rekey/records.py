"""Where a move to new words stands. Quick to import, and readable while locked."""

from typing import Any

from msgspec import Struct
from msgspec.structs import replace

from corral.model.errors import CorralError
from corral.owner import alarms
from corral.owner.context import Owner

FACT = ALARM = "rekey"
UNFINISHED = "The move is not finished, so keep both sets of words."
RESUME = "Go on with `corral rekey resume`, or in Settings, Keys."


class Leftover(Struct, frozen=True):
    """Something that the move does not take from the old words."""

    what: str
    advice: str

    def __str__(self) -> str:
        return f"{self.what} {self.advice}"


class Move(Struct, frozen=True, kw_only=True):
    """Notes for showing. No step trusts them, except for which daemons have been told."""

    version: int = 1
    old: str
    new: str
    certificate: bytes  # this device's, by the new words
    networks: tuple[str, ...]
    restored: bool = False  # it was begun on another computer
    finished: bool = False
    done: tuple[str, ...] = ()  # steps that have once succeeded, by key
    troubles: dict[str, str] = {}  # of those that failed when last tried
    skipped: tuple[str, ...] = ()  # given up: they are still tried, but hold nothing up
    leftovers: tuple[Leftover, ...] = ()
    told: frozenset[str] = frozenset()  # daemons' keys


def network_step(network: str) -> str:
    return f"wallets/{network}"


def latest(owner: Owner) -> Move | None:
    """The notes are written before the vault is, and count only once that has the new words."""
    move = next(iter(owner.store.fact(FACT, list[Move], [])), None)
    return move if move and move.new == owner.keys.vault.owner_address else None


def unfinished(owner: Owner) -> Move | None:
    return move if (move := latest(owner)) and not move.finished else None


def need(owner: Owner) -> Move:
    if move := latest(owner):
        return move
    raise CorralError(
        "no_move", "No move to new words has been started here. `corral rekey start` starts one."
    )


def save(owner: Owner, move: Move) -> None:
    with owner.store.writing():
        owner.store.save_fact(FACT, [move])
        owner.store.touch(FACT)


def update(owner: Owner, **fields: Any) -> None:
    with owner.store.writing():
        save(owner, replace(need(owner), **fields))


def note(owner: Owner, leftover: Leftover) -> None:
    if leftover not in (known := need(owner).leftovers):
        update(owner, leftovers=(leftover, *known))


def waits(owner: Owner, network: str) -> bool:
    """Whether some wallets on that network may still obey the old words."""
    move = unfinished(owner)
    return bool(move and network in move.networks and network_step(network) not in move.done)


def need_moved(owner: Owner, network: str) -> None:
    if waits(owner, network) and network_step(network) not in need(owner).skipped:
        raise CorralError(
            "moving_words",
            f"Your wallets on {network} are not all under your new words yet, so nothing was "
            f"signed. {RESUME}",
        )


def alarm(move: Move) -> alarms.Alarm:
    why = " ".join(list(move.troubles.values())[:2])
    text = f"The old words may still control money or agents. {why} {RESUME}".replace("  ", " ")
    return alarms.Alarm(ALARM, "The move to new words is not finished", text, severe=True)


def sound(owner: Owner) -> None:
    if move := unfinished(owner):
        alarms.raise_alarm(owner, alarm(move))
    else:
        alarms.clear(owner, ALARM)
