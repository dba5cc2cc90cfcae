"""The owner's stores. Credentials are sealed by the words, so a locked laptop cannot use them."""

from collections.abc import Iterable
from typing import TYPE_CHECKING

from msgspec import Struct, msgpack, structs

from corral.keys.owner import OwnerKeys
from corral.model.stores import Credentials, StoreSpec, Terms
from corral.owner.records import Agent, Wallet
from corral.owner.store import Store
from corral.protocol.memory import KeepCheckpoints, StoreAccess, Target

if TYPE_CHECKING:
    from corral.owner.connection import Connection

_PURPOSE = "store-credentials"


class Logins(Struct, frozen=True, array_like=True):
    owner: Credentials | None = None  # reads, lists and deletes
    daemon: Credentials | None = None  # adds


class Entry(Struct, frozen=True, array_like=True):
    name: str
    changed: int  # Unix milliseconds; of two entries with one name, the later holds
    spec: StoreSpec | None  # None: it was removed
    direct: bool = False  # daemons write to it; otherwise this computer copies into it
    sealed: bytes = b""
    terms: Terms = Terms()  # of a permanent one

    @property
    def permanent(self) -> bool:
        return bool(self.spec and self.spec.kind == "arweave")

    @property
    def needs_words(self) -> bool:
        return bool(self.sealed) or self.permanent

    def logins(self, keys: OwnerKeys) -> Logins:
        if not self.sealed:
            return Logins()
        return msgpack.decode(keys.open(_PURPOSE, self.sealed), type=Logins)

    def for_daemons(self, keys: OwnerKeys) -> StoreAccess | None:
        if not (spec := self.spec) or not self.direct or spec.kind == "arweave":
            return None
        login = self.logins(keys).daemon or Credentials("")
        place = spec.location, spec.endpoint, spec.region
        return StoreAccess(spec.kind, *place, login.key_id, login.secret)


def seal(keys: OwnerKeys, logins: Logins) -> bytes:
    return b"" if logins == Logins() else keys.seal(_PURPOSE, msgpack.encode(logins))


def reseal(store: Store, keys: OwnerKeys) -> None:
    anew = (structs.replace(e, sealed=keys.resealed(_PURPOSE, e.sealed)) for e in entries(store))
    store.save_fact("stores", list(anew))


def entries(store: Store) -> list[Entry]:
    return store.fact("stores", list[Entry], [])


def in_use(store: Store) -> list[Entry]:
    return [entry for entry in entries(store) if entry.spec]


def merged(*books: Iterable[Entry]) -> list[Entry]:
    ordered = sorted((entry for book in books for entry in book), key=lambda entry: entry.changed)
    return sorted({entry.name: entry for entry in ordered}.values(), key=lambda entry: entry.name)


def take(store: Store, more: Iterable[Entry]) -> None:
    with store.writing():
        store.save_fact("stores", merged(entries(store), more))


def automatic(store: Store) -> bool:
    """Always, but in a sandbox, whose agents wait to be asked unless it is the demo."""
    return store.fact("automatic_checkpoints", bool, not store.settings.demo)


def anchor(store: Store, agent: Agent) -> Wallet | None:
    """The wallet that keeps its signers and its pointer: its first on an EVM network."""
    networks = store.networks()
    return next((each for each in agent.wallets if networks[each.network].ledger == "evm"), None)


def secret(keys: OwnerKeys, agent_id: str) -> bytes:
    """Opens every checkpoint of this agent. It never leaves this computer."""
    return keys.derive("memory", agent_id)


def instructions(store: Store, keys: OwnerKeys, agent_id: str) -> KeepCheckpoints:
    from corral.backup.sealing import recipient_of

    targets = (Target(each.name, each.changed, each.for_daemons(keys)) for each in entries(store))
    recipient = recipient_of(secret(keys, agent_id))
    return KeepCheckpoints(agent_id, recipient, automatic(store), tuple(targets))


async def instruct(store: Store, keys: OwnerKeys, agent_id: str, connection: "Connection") -> None:
    """Tell a daemon whom to seal checkpoints to and where to send them, unless it knows."""
    command = instructions(store, keys, agent_id)
    if command.digest != connection.info.memory:
        await connection.call(command, keys)
