"""What a payment would do, as the owner's own node foresees it."""

from enum import StrEnum

from msgspec import Struct


class Party(StrEnum):
    WALLET = "wallet"
    PAYEE = "payee"
    SIDE = "side account"


class Movement(Struct, frozen=True):
    party: Party
    asset: str
    units: int  # below zero for what leaves


class Simulation(Struct, frozen=True):
    passes: bool | None  # None: not checked
    movements: tuple[Movement, ...] = ()
    why: str = ""  # it would fail, or was not checked; always Corral's own words
