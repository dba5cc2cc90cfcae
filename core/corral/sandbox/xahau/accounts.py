"""Transactions that change an account's settings, or who may act for it."""

from corral.ledgers.xahau import ids
from corral.ledgers.xahau.addresses import account_id
from corral.sandbox.xahau.rule import (
    MAX_BLOB,
    Rule,
    Stakes,
    members,
    numbered_id,
    preauth_id,
    size,
)
from corral.sandbox.xahau.view import Json, Root, Unsupported, need

_SETTINGS = {
    1: Root.requireDestinationTag,
    2: Root.requireAuthorization,
    3: Root.disallowIncomingXRP,
    4: Root.disableMasterKey,
    6: Root.noFreeze,
    7: Root.globalFreeze,
    8: Root.defaultRipple,
    9: Root.depositAuth,
    11: Root.tshCollect,
    12: Root.disallowIncomingNFTokenOffer,
    13: Root.disallowIncomingCheck,
    14: Root.disallowIncomingPayChan,
    15: Root.disallowIncomingTrustline,
    16: Root.disallowIncomingRemit,
}
_CLEARED_BY: dict[str, list[object]] = {
    "Domain": [""],
    "MessageKey": [""],
    "EmailHash": ["0" * 32],
    "WalletLocator": ["0" * 64],
    "TransferRate": [0, 10**9],
    "TickSize": [0, 15],
}


class AccountSet(Rule):
    optional = "SetFlag ClearFlag " + " ".join(_CLEARED_BY)
    allowed_flags = 0x3F << 16

    def check(self) -> None:
        tx = self.tx
        on, off = tx.get("SetFlag", 0), tx.get("ClearFlag", 0)
        if self.flags & self.allowed_flags or {on, off} - {0, *_SETTINGS}:
            raise Unsupported("that AccountSet flag")
        need(not on or on != off, "temINVALID_FLAG")
        need(10**9 <= (tx.get("TransferRate") or 10**9) <= 2 * 10**9, "temBAD_TRANSFER_RATE")
        need(3 <= (tx.get("TickSize") or 3) <= 15, "temBAD_TICK_SIZE")
        if key := tx.get("MessageKey"):
            need(len(key) == 66 and key[:2] in ("02", "03", "ED"), "telBAD_PUBLIC_KEY")
        need(size(tx, "Domain") <= 256, "telBAD_DOMAIN")

    def apply(self) -> None:
        view, sender = self.view, self.sender
        on, off = (_SETTINGS.get(self.tx.get(name, 0)) for name in ("SetFlag", "ClearFlag"))
        if on and not view.has(sender, on):
            if on is Root.requireAuthorization:
                need(not any(view.where("_owners", sender)), "tecOWNERS")
            if on in (Root.disableMasterKey, Root.noFreeze):
                masterless = view.has(sender, Root.disableMasterKey)
                need(self.by_master or masterless, "tecNEED_MASTER_KEY")
            view.flag(sender, on)
            _need_a_key(self)
        if off and not (
            off & (Root.noFreeze | Root.globalFreeze) and view.has(sender, Root.noFreeze)
        ):
            view.flag(sender, off, False)
        for name, empty in _CLEARED_BY.items():
            if name in self.tx:
                view.set(sender, **{name: None if self.tx[name] in empty else self.tx[name]})


def _need_a_key(rule: Rule) -> None:
    view, sender = rule.view, rule.sender
    other = "RegularKey" in view.account(sender) or view.get(ids.signer_list_id(sender))
    need(other or not view.has(sender, Root.disableMasterKey), "tecNO_ALTERNATIVE_KEY")


class SetRegularKey(Rule):
    optional = "RegularKey"

    @property
    def free(self) -> bool:
        """The master key may replace the regular key once without a fee."""
        return self.by_master and not self.view.has(self.sender, Root.passwordSpent)

    def check(self) -> None:
        need(self.tx.get("RegularKey") != self.sender, "temBAD_REGKEY")

    def stakes(self) -> Stakes:
        return [(self.tx["RegularKey"], True)] if "RegularKey" in self.tx else []

    def apply(self) -> None:
        if self.free:
            self.view.flag(self.sender, Root.passwordSpent)
        self.view.set(self.sender, RegularKey=self.tx.get("RegularKey"))
        _need_a_key(self)


class SignerListSet(Rule):
    required = "SignerQuorum"
    optional = "SignerEntries"

    @property
    def _signers(self) -> list[Json]:
        return members(self.tx, "SignerEntries", "SignerEntry")

    def check(self) -> None:
        need(bool(self.tx["SignerQuorum"]) == ("SignerEntries" in self.tx), "temMALFORMED")
        if self.tx["SignerQuorum"]:
            accounts = [one.get("Account") for one in self._signers]
            weights = [one.get("SignerWeight", 0) for one in self._signers]
            need(1 <= len(accounts) <= 32 and all(accounts), "temMALFORMED")
            need(len({*accounts, self.sender}) == len(accounts) + 1, "temBAD_SIGNER")
            need(all(weights), "temBAD_WEIGHT")
            need(sum(weights) >= self.tx["SignerQuorum"], "temBAD_QUORUM")

    def stakes(self) -> Stakes:
        return [(one["Account"], True) for one in self._signers if "Account" in one]

    def apply(self) -> None:
        if self.view.get(index := ids.signer_list_id(self.sender)):
            self.view.take(index)
        if self._signers:
            self.need_reserve()
            ordered = sorted(self._signers, key=lambda one: account_id(one["Account"]))
            self.view.give(
                self.sender,
                index,
                "SignerList",
                Flags=1 << 16,
                SignerListID=0,
                SignerQuorum=self.tx["SignerQuorum"],
                SignerEntries=[{"SignerEntry": one} for one in ordered],
            )
        _need_a_key(self)


class TicketCreate(Rule):
    required = "TicketCount"

    def check(self) -> None:
        need(1 <= self.tx["TicketCount"] <= 250, "temINVALID_COUNT")

    def apply(self) -> None:
        root, count = self.view.account(self.sender), self.tx["TicketCount"]
        need((total := root.get("TicketCount", 0) + count) <= 250, "tecDIR_FULL")
        self.need_reserve(count)
        for number in range(root["Sequence"], root["Sequence"] + count):
            index = numbered_id("T", self.sender, number)
            self.view.give(self.sender, index, "Ticket", Account=self.sender, TicketSequence=number)
        self.view.set(self.sender, Sequence=root["Sequence"] + count, TicketCount=total)


class DepositPreauth(Rule):
    optional = "Authorize Unauthorize"

    def check(self) -> None:
        need(("Authorize" in self.tx) != ("Unauthorize" in self.tx), "temMALFORMED")
        need(self.tx.get("Authorize") != self.sender, "temCANNOT_PREAUTH_SELF")

    def stakes(self) -> Stakes:
        return [(self.tx["Authorize"], True)] if "Authorize" in self.tx else []

    def apply(self) -> None:
        if not (friend := self.tx.get("Authorize")):
            index = preauth_id(self.sender, self.tx["Unauthorize"])
            need(self.view.get(index), "tecNO_ENTRY")
            return self.view.take(index)
        need(self.view.account(friend), "tecNO_TARGET")
        need(not self.view.get(index := preauth_id(self.sender, friend)), "tecDUPLICATE")
        self.need_reserve()
        return self.view.give(
            self.sender, index, "DepositPreauth", Account=self.sender, Authorize=friend
        )


class Invoke(Rule):
    optional = "Destination DestinationTag InvoiceID Blob"
    allowed_flags = 2**32 - 1

    def check(self) -> None:
        need(size(self.tx, "Blob") <= MAX_BLOB, "temMALFORMED")

    def admit(self) -> None:
        need(not self.target or self.view.account(self.target), "tecNO_TARGET")
