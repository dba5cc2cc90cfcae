"""The Hooks on an account, and the state that they keep."""

from dataclasses import dataclass, field

from corral.ledgers.xahau import ids
from corral.ledgers.xahau.fields import TRANSACTION_TYPES
from corral.sandbox.xahau.rule import members
from corral.sandbox.xahau.view import OWNER_RESERVE, Json, View

COLLECT = 4
Place = tuple[str, str, bytes]  # an account, a namespace and a key of 32 bytes
_MAX_CHANGES = 256


def parameters_of(fields: Json) -> dict[str, str]:
    listed = members(fields, "HookParameters", "HookParameter")
    return {one["HookParameterName"]: one.get("HookParameterValue", "") for one in listed}


@dataclass(frozen=True)
class Installed:
    account: str
    position: int
    settings: Json  # the definition's, under the account's own
    parameters: dict[str, str]

    @property
    def hash(self) -> str:
        return str(self.settings["HookHash"])

    def fires(self, kind: str, strong: bool) -> bool:
        bit = int(self.settings["HookOn"], 16) >> TRANSACTION_TYPES[kind] & 1
        return bit == (kind == "SetHook") and bool(strong or self.settings["Flags"] & COLLECT)


def hooks_of(view: View, account: str) -> list[Installed]:
    hooks = []
    for position, own in enumerate(members(view.get(ids.hooks_id(account)), "Hooks", "Hook")):
        if own:
            shared = view.get(ids.hook_definition_id(own["HookHash"]))
            parameters = parameters_of(shared) | parameters_of(own)
            hooks.append(Installed(account, position, shared | own, parameters))
    return hooks


def chain_fee(view: View, account: str, kind: str, strong: bool = True) -> int:
    hooks = hooks_of(view, account)
    return sum(int(hook.settings["Fee"]) for hook in hooks if hook.fires(kind, strong))


def state_id(place: Place) -> str:
    return ids.hook_state_id(place[0], place[2], bytes.fromhex(place[1]))


def write_state(view: View, place: Place, data: bytes) -> None:
    """Empty data deletes. Each entry takes one reserve of its account's."""
    account, namespace, key = place
    index, home = state_id(place), (account, namespace)
    more = bool(data) - bool(view.get(index))
    if data:
        fields = {"HookStateKey": ids.to_hex(key), "HookStateData": ids.to_hex(data)}
        view.create(index, "HookState", OwnerNode="0", _namespaces=(home,), **fields)
    else:
        view.erase(index)
    if more:
        root = view.account(account)
        spaces = root.get("HookNamespaces", [])
        if namespace not in spaces:
            spaces = [*spaces, namespace]
        elif more < 0 and not any(view.where("_namespaces", home)):
            spaces = [other for other in spaces if other != namespace]
        count = root.get("HookStateCount", 0) + more
        view.set(account, HookStateCount=count, HookNamespaces=spaces or None)
        view.count(account, more)


class HostError(Exception):
    """A host function returns this negative number to the Hook."""


@dataclass
class States:
    """What the Hooks of one step have read and written. Nothing is stored until all accept.

    A node is cautious here, and so is this: the first key touched on an account, and each key
    written without being read first, needs a spare reserve even if it exists already.
    """

    view: View
    seen: dict[Place, bytes] = field(default_factory=dict)
    written: set[Place] = field(default_factory=set)
    counted: int = 0  # a node's HookStateChangeCount, which skips a namespace's first key
    _spare: dict[str, int] = field(default_factory=dict)
    _writes: int = 0

    def read(self, place: Place) -> bytes | None:
        if place not in self.seen and (entry := self.view.get(state_id(place))):
            self._note(place, bytes.fromhex(entry["HookStateData"]), False)
        return self.seen.get(place)

    def write(self, place: Place, data: bytes) -> None:
        if self._writes >= _MAX_CHANGES:
            raise HostError(-44)
        self._note(place, data, True)
        self.written.add(place)

    def _note(self, place: Place, data: bytes, writing: bool) -> None:
        account = place[0]
        if place not in self.seen and (writing or account not in self._spare):
            free = self.view.balance(account) - self.view.reserve(account)
            spare = self._spare.get(account, free // OWNER_RESERVE)
            if writing and spare < 1:
                raise HostError(-38)
            self._writes += not writing
            self._spare[account] = spare - 1
        if place not in self.written and any(other[:2] == place[:2] for other in self.seen):
            self.counted += 1
        self._writes += writing
        self.seen[place] = data

    def store(self) -> None:
        for place in sorted(self.written):
            write_state(self.view, place, self.seen[place])
