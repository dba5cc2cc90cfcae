"""What every type of transaction has in common."""

from decimal import Decimal
from typing import Any, ClassVar

from corral.ledgers.xahau import ids
from corral.ledgers.xahau.addresses import account_id
from corral.sandbox.xahau.view import Json, Root, View, need

Stakes = list[tuple[str, bool]]  # an account whose Hooks are told, and whether they may refuse
MAX_BLOB = 128 * 1024


def size(fields: Json, *names: str) -> int:
    return sum(len(fields.get(name, "")) // 2 for name in names)


def members(fields: Json, array: str, name: str) -> list[Json]:
    need(all(name in item for item in fields.get(array, [])), "temMALFORMED")
    return [item[name] for item in fields.get(array, [])]


def parameter_bytes(fields: Json) -> int:
    parameters = members(fields, "HookParameters", "HookParameter")
    return sum(size(one, "HookParameterName", "HookParameterValue") for one in parameters)


def check_parameters(fields: Json) -> None:
    need(
        len(parameters := members(fields, "HookParameters", "HookParameter")) <= 16, "temMALFORMED"
    )
    for one in parameters:
        need("HookParameterName" in one and size(one, "HookParameterName") <= 32, "temMALFORMED")
        need(size(one, "HookParameterValue") <= 256, "temMALFORMED")


def value_of(amount: Any) -> Decimal:
    return Decimal(amount if isinstance(amount, str) else amount["value"])


def issue_of(amount: Any) -> tuple[str, str] | None:
    return None if isinstance(amount, str) else (amount["currency"], amount["issuer"])


def preauth_id(owner: str, sender: str) -> str:
    return ids.entry_id("p", account_id(owner), account_id(sender))


def numbered_id(space: str, owner: str, sequence: int) -> str:
    return ids.entry_id(space, account_id(owner), sequence.to_bytes(4))


class Rule:
    """One type of transaction, named as its class is. A step ends it by raising `Result`.

    The steps are apart because a node runs Hooks after `admit` and before `apply`.
    """

    required: ClassVar[str] = ""
    optional: ClassVar[str] = ""
    allowed_flags: ClassVar[int] = 0

    def __init__(self, view: View, tx: Json, tx_hash: str) -> None:
        self.view, self.tx, self.hash = view, tx, tx_hash
        self.sender: str = tx["Account"]
        self.target: str = tx.get("Destination", "")
        self.flags: int = tx.get("Flags", 0)
        self.prior = 0  # the sender's balance before the fee
        self.by_master = False
        self.meta: Json = {}

    def check(self) -> None:
        """What is wrong whatever the ledger holds."""

    def admit(self) -> None:
        """What the ledger rules out beforehand."""

    def apply(self) -> None:
        """The effect, once the fee is paid."""

    def extra_fee(self) -> int:
        return size(self.tx, "Blob")

    def stakes(self) -> Stakes:
        return [(self.target, True)] if self.target else []

    def need_reserve(self, more: int = 1, result: str = "tecINSUFFICIENT_RESERVE") -> None:
        need(self.prior >= self.view.reserve(self.sender, more), result)

    def need_tag(self) -> None:
        wanted = self.view.has(self.target, Root.requireDestinationTag)
        need(not wanted or "DestinationTag" in self.tx, "tecDST_TAG_NEEDED")

    def may_deposit(self) -> bool:
        guarded = self.view.has(self.target, Root.depositAuth)
        return not guarded or bool(self.view.get(preauth_id(self.target, self.sender)))

    def own_id(self, space: str) -> str:
        """The id of an entry that is named after the transaction that makes it."""
        if "EmitDetails" in self.tx:
            return ids.entry_id(space, account_id(self.sender), bytes.fromhex(self.hash))
        return numbered_id(space, self.sender, self.sequence)

    @property
    def sequence(self) -> int:
        return int(self.tx["Sequence"] or self.tx.get("TicketSequence", 0))
