"""The journal of recoveries and moves. Quick to import."""

from collections.abc import Iterator
from contextlib import contextmanager
from enum import StrEnum

from msgspec import Struct

from corral.owner.context import Owner
from corral.owner.records import Place, Site

_FACT = "recoveries"
_running: set[tuple[Owner, str]] = set()


class Kind(StrEnum):
    RECOVER = "recover"
    MOVE = "move"
    LEDGER = "ledger"  # from the Remarks on its Xahau token alone
    STARTER = "starter"  # a starter has brought it back; what is left takes the owner


class Step(StrEnum):
    PULSE = "pulse"
    FIND = "find"
    VERIFY = "verify"
    TOKEN = "token"
    READ = "read"
    REASSEMBLE = "reassemble"
    DECRYPT = "decrypt"
    SEAL = "seal"
    HOST = "host"
    INJECT = "inject"
    RESTORE = "restore"
    SIGNER = "signer"
    FOLLOW = "follow"
    BOOT = "boot"
    BEAT = "beat"
    CLEAR = "clear"

    @property
    def label(self) -> str:
        return _LABELS[self]


_LABELS = {
    Step.PULSE: "Checking the pulse",
    Step.FIND: "Finding the checkpoint",
    Step.VERIFY: "Decrypting and verifying it",
    Step.TOKEN: "Finding its token",
    Step.READ: "Reading its Remarks",
    Step.REASSEMBLE: "Reassembling the chunks",
    Step.DECRYPT: "Decrypting them",
    Step.SEAL: "Verifying the seal",
    Step.HOST: "Getting a host",
    Step.INJECT: "Injecting the secrets",
    Step.RESTORE: "Restoring into a fresh folder",
    Step.SIGNER: "Replacing the signer",
    Step.FOLLOW: "Updating its other wallets and records",
    Step.BOOT: "Running boot.sh",
    Step.BEAT: "Waiting for the first pulse",
    Step.CLEAR: "Clearing the old host",
}
_AFTER = (Step.SIGNER, Step.FOLLOW, Step.BOOT, Step.BEAT)
_RECALL = (Step.TOKEN, Step.READ, Step.REASSEMBLE, Step.DECRYPT, Step.SEAL)
STEPS: dict[Kind, tuple[Step, ...]] = {
    Kind.RECOVER: (Step.PULSE, Step.FIND, Step.VERIFY, Step.HOST, Step.RESTORE, *_AFTER),
    # The host comes first, since the agent stands still from its last checkpoint on.
    Kind.MOVE: (Step.PULSE, Step.HOST, Step.FIND, Step.VERIFY, Step.RESTORE, *_AFTER, Step.CLEAR),
    Kind.LEDGER: (Step.PULSE, *_RECALL, Step.HOST, Step.INJECT, *_AFTER),
    Kind.STARTER: _AFTER[1:],
}


class Run(Struct, frozen=True, kw_only=True):
    agent_id: str
    kind: Kind
    step: Step  # what it does next
    old: Site
    epoch: int  # the one that it ends
    place: Place | None = None  # where the agent is to live
    new: Site | None = None  # once that daemon is paired
    force: bool = False
    checkpoint: str = ""
    seconds: dict[Step, float] = {}
    trouble: str = ""  # why it last stopped, if it knows

    @property
    def left(self) -> tuple[Step, ...]:
        return STEPS[self.kind][STEPS[self.kind].index(self.step) :]


def unfinished(owner: Owner) -> dict[str, Run]:
    """By agent id."""
    return owner.store.fact(_FACT, dict[str, Run], {})


@contextmanager
def running(owner: Owner, agent_id: str) -> Iterator[None]:
    _running.add((owner, agent_id))
    try:
        yield
    finally:
        _running.discard((owner, agent_id))


def is_running(owner: Owner, agent_id: str) -> bool:
    """In this process, which then has nothing to offer about it."""
    return (owner, agent_id) in _running


def save(owner: Owner, run: Run) -> Run:
    with owner.store.writing():
        owner.store.save_fact(_FACT, unfinished(owner) | {run.agent_id: run})
    return run


def drop(owner: Owner, agent_id: str) -> None:
    with owner.store.writing():
        rest = {key: run for key, run in unfinished(owner).items() if key != agent_id}
        owner.store.save_fact(_FACT, rest)
