"""The stronger keys that this computer knows, and what waits for their signatures. No secrets."""

import time
from collections.abc import Sequence
from typing import TYPE_CHECKING, Any, Literal

from msgspec import Struct
from msgspec.structs import replace

from corral.keys.typed import Typed
from corral.model.addresses import ZERO_ADDRESS
from corral.model.errors import CorralError
from corral.model.networks import Network
from corral.model.spends import State
from corral.model.text import quoted
from corral.owner.records import Request, Wallet

if TYPE_CHECKING:
    from corral.owner.context import Owner

TOPIC = "signers"
WORDS = "words"  # in place of a key's name: the key that the 24 words give
MARGIN = 60  # seconds that a signature has to have left, to reach the ledger
BATCH_LIFETIME = 86400  # for a signature that is fetched by hand
_KEPT_LAPSED = 7 * 86400  # so that a late signature is told apart from a wrong one
Kind = Literal["trezor", "ledger", "offline", "safe"]
HARDWARE = "trezor", "ledger"
KINDS: dict[Kind, str] = {
    "trezor": "Trezor",
    "ledger": "Ledger",
    "offline": "Offline signer",
    "safe": "Safe",
}
WORDS_STILL_HOLD = (
    "Your 24 words still open every agent's memory and mail, instruct its daemon and so can spend "
    "within its limits, own every Xahau treasury and LEZ account, and pay your fees."
)


class Signer(Struct, frozen=True, omit_defaults=True):
    name: str
    kind: Kind
    address: str
    account: int = 0  # on a hardware wallet
    chain_id: int = 0  # of a Safe; a key is the same on every chain
    for_new: bool = False  # it owns new wallets

    def serves(self, network: Network) -> bool:
        return network.ledger == "evm" and self.chain_id in (0, network.chain_id)

    def same(self, other: "Signer") -> bool:
        return (self.address, self.chain_id) == (other.address, other.chain_id)


class Signing(Struct, frozen=True, kw_only=True):
    """Typed data that is out for signing, with what it takes to go on once it is back."""

    signer: Signer
    typed: Typed
    agent_id: str
    network: str
    intent: str  # equal for two that differ only in their deadlines
    lapses: float  # by this computer's clock
    id: str = ""  # the start of its digest
    signatures: dict[str, bytes] = {}  # by who made them
    signed: int = 0  # how many of them counted when last checked
    needed: int = 1
    despite: tuple[str, ...] = ()  # the codes of an approval's acknowledged alerts
    changes: tuple[tuple[str, Any], ...] = ()  # each by the name of its class
    handing_to: str = ""  # the address of the wallet's next owner

    @property
    def tally(self) -> str:
        return f"{min(self.signed, self.needed)} of {self.needed}"

    @property
    def request_id(self) -> str:
        """Empty unless it is an approval."""
        return str(self.typed.message.get("id", ""))[2:]

    @property
    def purpose(self) -> str:
        """It names no amount."""
        if self.request_id:
            return "an approval"
        if self.handing_to:
            return "a handover"
        return "a new wallet" if self.typed.kind == "Create" else "a change to its wallet"

    @property
    def afterwards(self) -> str:
        """What is left to the owner once it is carried out, where it may be one step of several."""
        changes = dict(self.changes)
        if self.typed.kind == "Create":
            return "If you were deploying it, repeat that: it goes on from there."
        if "SetSigner" in changes:
            return "Then repeat its recovery or move: it goes on from there."
        if "Arm" in changes and changes["Arm"]["starter"] == ZERO_ADDRESS:
            return "If you were removing its starter, repeat that: it goes on from there."
        if "Withdraw" in changes and changes["Withdraw"].get("amount") is None:
            return "If you were removing the agent, repeat that: it goes on from there."
        if changes.keys() & {"SetLimit", "SetPayee", "Thaw"}:
            return "If you asked for more than this request shows, ask again for the rest."
        return ""

    @property
    def to_sign(self) -> Typed:
        return (
            self.typed.for_safe(self.signer.address) if self.signer.kind == "safe" else self.typed
        )


class SignatureNeeded(CorralError):
    def __init__(self, signing: Signing) -> None:
        name, short = signing.signer.name, signing.id
        who = f"the signature of {name}"
        if signing.signer.kind == "safe":
            who = f"the owners of {name}: {signing.tally} have signed"
        super().__init__(
            "signature_needed",
            f"This waits for {who}. It has not been carried out. Pass it on under Settings, "
            f"Keys, or with `corral signature export {short} FILE`; it goes ahead when you "
            f"add what comes back. {signing.afterwards}".strip(),
        )
        self.signing = signing


def signers(owner: "Owner") -> list[Signer]:
    return owner.store.fact("signers", list[Signer], [])


def save_signers(owner: "Owner", all_: Sequence[Signer]) -> None:
    with owner.store.writing():
        owner.store.save_fact("signers", all_)
        owner.store.touch(TOPIC)


def named(owner: "Owner", text: str) -> Signer | None:
    """None for the words."""
    wanted = " ".join(text.split()).casefold()
    for signer in signers(owner):
        if wanted in (signer.name.casefold(), signer.address.casefold()):
            return signer
    if wanted == WORDS:
        return None
    raise CorralError(
        "unknown_signer", f"You have no key called {quoted(text)}. `corral signer list` shows them."
    )


def at(owner: "Owner", network: Network, address: str) -> Signer | None:
    return next((s for s in signers(owner) if s.address == address and s.serves(network)), None)


def of(owner: "Owner", wallet: Wallet) -> Signer | None:
    """The stronger key that was last seen to own this wallet."""
    return at(owner, owner.network(wallet.network), wallet.view.owner) if wallet.view else None


def for_new(owner: "Owner", network: Network) -> Signer | None:
    """A Safe on this very network goes before a key."""
    chosen = (each for each in signers(owner) if each.for_new and each.serves(network))
    return max(chosen, key=lambda each: each.chain_id, default=None)


def choose_for_new(owner: "Owner", chosen: Signer | None) -> None:
    """A Safe takes over only on its own network."""
    with owner.store.writing():
        chain = chosen.chain_id if chosen else 0
        save_signers(
            owner,
            [
                replace(each, for_new=bool(chosen and each.same(chosen)))
                if chain in (0, each.chain_id)
                else each
                for each in signers(owner)
            ],
        )


def signings(owner: "Owner") -> list[Signing]:
    """Lapsed ones too."""
    return owner.store.fact("signings", list[Signing], [])


def waiting(owner: "Owner") -> list[Signing]:
    def wanted(signing: Signing) -> bool:
        if not signing.request_id:
            return owner.store.agent(signing.agent_id) is not None
        request = owner.store.request(signing.agent_id, signing.request_id)
        return request is not None and request.state is State.PENDING

    return [each for each in signings(owner) if each.lapses > time.time() and wanted(each)]


def waiting_for(owner: "Owner", request: Request) -> Signing | None:
    key = request.agent_id, request.id
    return next((s for s in reversed(waiting(owner)) if (s.agent_id, s.request_id) == key), None)


def out_for(owner: "Owner", request: Request) -> list[Signing]:
    """Those that the ledger would still take, whatever has become of the request."""
    key, now = (request.agent_id, request.id), time.time()
    return [
        s for s in signings(owner) if (s.agent_id, s.request_id) == key and s.lapses + MARGIN > now
    ]


def find(owner: "Owner", text: str) -> Signing:
    prefix = text.strip().lower().removeprefix("0x")
    found = [each for each in waiting(owner) if prefix and each.id.startswith(prefix)]
    if len(found) != 1:
        raise CorralError(
            "unknown_signing",
            f"{quoted(text)} names nothing that waits for a signature; it may have expired. "
            "`corral signature list` shows what does.",
        )
    return found[0]


def keep(owner: "Owner", signing: Signing) -> Signing:
    """Signatures that another process has added meanwhile stay."""
    with owner.store.writing():
        kept = {s.id: s for s in signings(owner) if s.lapses > time.time() - _KEPT_LAPSED}
        if old := kept.get(signing.id):
            signing = replace(signing, signatures=old.signatures | signing.signatures)
        _save(owner, [*(kept | {signing.id: signing}).values()])
    return signing


def drop(owner: "Owner", *ids: str) -> None:
    with owner.store.writing():
        _save(owner, [each for each in signings(owner) if each.id not in ids])


def _save(owner: "Owner", all_: list[Signing]) -> None:
    owner.store.save_fact("signings", all_)
    owner.store.touch(TOPIC)
