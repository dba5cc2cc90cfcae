"""URITokens, their Remarks, and Remit."""

from typing import Any

from corral.ledgers.xahau import ids
from corral.sandbox.xahau.lines import Transfer
from corral.sandbox.xahau.rule import MAX_BLOB, Rule, Stakes, issue_of, members, size, value_of
from corral.sandbox.xahau.view import (
    BASE_RESERVE,
    OWNER_RESERVE,
    Json,
    Result,
    Root,
    Unsupported,
    View,
    need,
)

_BURNABLE = _IMMUTABLE = 1
_HAS_ISSUED = 1 << 30


def _check_uri(fields: Json) -> None:
    need(1 <= size(fields, "URI") <= 256, "temMALFORMED")
    try:
        bytes.fromhex(fields["URI"]).decode()
    except UnicodeDecodeError:
        raise Result("temMALFORMED") from None


def _mint(view: View, issuer: str, owner: str, fields: Json, **offer: Any) -> None:
    index = ids.uritoken_id(issuer, bytes.fromhex(fields["URI"]))
    need(not view.get(index), "tecDUPLICATE")
    token = {"URI": fields["URI"], "Digest": fields.get("Digest"), "Issuer": issuer, "Owner": owner}
    view.give(owner, index, "URIToken", Flags=fields.get("Flags", 0) & _BURNABLE, **token, **offer)
    view.flag(issuer, _HAS_ISSUED)


def _hand_over(view: View, index: str, owner: str) -> None:
    view.count(view.get(index)["Owner"], -1)
    view.count(owner, 1)
    view.update(index, Owner=owner, _owners=(owner,), Amount=None, Destination=None)


def _issuer_stake(token: Json) -> Stakes:
    apart = token and token["Issuer"] != token["Owner"]
    return [(token["Issuer"], bool(token["Flags"] & _BURNABLE))] if apart else []


def _way(view: View, source: str, target: str, amount: Json) -> Transfer:
    """For a Remit or a sale, which open the target's trust line and pass its limit."""
    need(view.account(amount["issuer"]), "tecNO_ISSUER")
    way = Transfer(view, source, target, amount)
    if way.frozen or not way.ripples or not way.authorized:
        raise Unsupported("a Remit or sale in a currency that its issuer restricts")
    return way


class Remit(Rule):
    required = "Destination"
    optional = "Amounts MintURIToken URITokenIDs Blob Inform DestinationTag InvoiceID"

    @property
    def _amounts(self) -> list[Any]:
        return [entry.get("Amount", "0") for entry in members(self.tx, "Amounts", "AmountEntry")]

    def check(self) -> None:
        tx = self.tx
        need(self.target != self.sender, "temREDUNDANT")
        need(tx.get("Inform") not in (self.sender, self.target), "temMALFORMED")
        need(size(tx, "Blob") <= MAX_BLOB, "temMALFORMED")
        need(all(value_of(amount) > 0 for amount in self._amounts), "temBAD_AMOUNT")
        for listed in (list(map(issue_of, self._amounts)), tx.get("URITokenIDs", [])):
            need(len(set(listed)) == len(listed) <= 32, "temMALFORMED")
        need(tx.get("URITokenIDs") != [], "temMALFORMED")
        if (mint := tx.get("MintURIToken")) is not None:
            need(mint.keys() <= {"URI", "Flags", "Digest"}, "temMALFORMED")
            _check_uri(mint)
            need(not mint.get("Flags", 0) & ~(_BURNABLE | 1 << 31), "temINVALID_FLAG")

    def stakes(self) -> Stakes:
        stakes = super().stakes() + ([(self.tx["Inform"], False)] if "Inform" in self.tx else [])
        for index in self.tx.get("URITokenIDs", []):
            stakes += _issuer_stake(self.view.get(index, "URIToken"))
        return stakes

    def apply(self) -> None:
        view, tx, drops = self.view, self.tx, 0
        need("Inform" not in tx or view.account(tx["Inform"]), "tecNO_TARGET")
        blocked = view.has(self.target, Root.disallowIncomingRemit)
        need(self.may_deposit() and not blocked, "tecNO_PERMISSION")
        self.need_tag()
        if not view.account(self.target):
            view.open_account(self.target)
            drops += BASE_RESERVE
        if "MintURIToken" in tx:
            _mint(view, self.sender, self.target, tx["MintURIToken"])
            drops += OWNER_RESERVE
        for index in tx.get("URITokenIDs", []):
            need(token := view.get(index, "URIToken"), "tecNO_ENTRY")
            need(token["Owner"] == self.sender, "tecNO_PERMISSION")
            _hand_over(view, index, self.target)
            drops += OWNER_RESERVE
        for amount in self._amounts:
            if isinstance(amount, str):
                drops += int(amount)
                continue
            way = _way(view, self.sender, self.target, amount)
            need(way.funds >= value_of(amount), "tecUNFUNDED_PAYMENT")
            drops += 0 if way.paid and way.paid.entry else OWNER_RESERVE
            way.move(value_of(amount))
        need(view.balance(self.sender) >= drops, "tecUNFUNDED_PAYMENT")
        view.credit(self.sender, -drops)
        view.credit(self.target, drops)
        need(view.balance(self.sender) >= view.reserve(self.sender), "tecINSUFFICIENT_RESERVE")


def _check_offer(rule: Rule) -> None:
    need(not rule.target or "Amount" in rule.tx, "temMALFORMED")
    if "Amount" in rule.tx:
        need(value_of(rule.tx["Amount"]) >= 0, "temBAD_AMOUNT")
        need(value_of(rule.tx["Amount"]) or rule.target, "temMALFORMED")
    need(rule.target != rule.sender, "temREDUNDANT")


class URITokenMint(Rule):
    required = "URI"
    optional = "Digest Amount Destination"
    allowed_flags = _BURNABLE

    def check(self) -> None:
        _check_offer(self)
        _check_uri(self.tx)

    def admit(self) -> None:
        index = ids.uritoken_id(self.sender, bytes.fromhex(self.tx["URI"]))
        need(not self.view.get(index), "tecDUPLICATE")

    def apply(self) -> None:
        self.need_reserve()
        offer = {name: self.tx.get(name) for name in ("Amount", "Destination")}
        _mint(self.view, self.sender, self.sender, self.tx, **offer)


class _OnToken(Rule):
    required = "URITokenID"

    def __init__(self, view: View, tx: Json, tx_hash: str) -> None:
        super().__init__(view, tx, tx_hash)
        self.index: str = tx["URITokenID"]

    @property
    def token(self) -> Json:
        return self.view.get(self.index, "URIToken")

    def admit(self) -> None:
        need(self.token, "tecNO_ENTRY")
        need(self.token["Owner"] == self.sender, "tecNO_PERMISSION")


class URITokenBurn(_OnToken):
    def stakes(self) -> Stakes:
        return [(self.token[role], False) for role in ("Issuer", "Owner") if self.token]

    def admit(self) -> None:
        if (self.token.get("Issuer"), self.token.get("Flags")) != (self.sender, _BURNABLE):
            super().admit()

    def apply(self) -> None:
        self.view.take(self.index)


class URITokenCreateSellOffer(_OnToken):
    required = "URITokenID Amount"
    optional = "Destination"

    def check(self) -> None:
        _check_offer(self)

    def stakes(self) -> Stakes:
        return _issuer_stake(self.token) + super().stakes()

    def admit(self) -> None:
        super().admit()
        if issue := issue_of(self.tx["Amount"]):
            need(self.view.account(issue[1]), "tecNO_ISSUER")

    def apply(self) -> None:
        self.view.update(self.index, Amount=self.tx["Amount"], Destination=self.target or None)


class URITokenCancelSellOffer(_OnToken):
    def stakes(self) -> Stakes:
        return [(self.token["Destination"], False)] if "Destination" in self.token else []

    def apply(self) -> None:
        self.view.update(self.index, Amount=None, Destination=None)


class URITokenBuy(_OnToken):
    required = "URITokenID Amount"

    def check(self) -> None:
        need(value_of(self.tx["Amount"]) >= 0, "temBAD_AMOUNT")

    def stakes(self) -> Stakes:
        return [(self.token["Owner"], True), *_issuer_stake(self.token)] if self.token else []

    def admit(self) -> None:
        view, token, bid = self.view, self.token, self.tx["Amount"]
        need(token, "tecNO_ENTRY")
        need(token["Owner"] != self.sender, "tecCANT_ACCEPT_OWN_NFTOKEN_OFFER")
        need("Amount" in token, "tecNO_PERMISSION")
        need(token.get("Destination", self.sender) == self.sender, "tecNO_PERMISSION")
        need(issue_of(bid) == issue_of(token["Amount"]), "temBAD_CURRENCY")
        need(value_of(bid) >= value_of(token["Amount"]), "tecINSUFFICIENT_PAYMENT")
        if isinstance(bid, str):
            spare = view.balance(self.sender) - view.reserve(self.sender, 1) - int(self.tx["Fee"])
            need(spare >= int(bid), "tecINSUFFICIENT_FUNDS")
        else:
            funds = _way(view, self.sender, token["Owner"], bid).funds
            need(funds >= value_of(bid), "tecINSUFFICIENT_FUNDS")

    def apply(self) -> None:
        view, seller, bid = self.view, self.token["Owner"], self.tx["Amount"]
        self.need_reserve()
        if isinstance(bid, str):
            view.credit(self.sender, -int(bid))
            view.credit(seller, int(bid))
        elif value_of(bid):
            _way(view, self.sender, seller, bid).move(value_of(bid))
        _hand_over(view, self.index, self.sender)


class SetRemarks(Rule):
    required = "ObjectID Remarks"

    @property
    def _remarks(self) -> list[Json]:
        return members(self.tx, "Remarks", "Remark")

    def extra_fee(self) -> int:
        return sum(size(remark, "RemarkName", "RemarkValue") for remark in self._remarks)

    def check(self) -> None:
        names = {remark.get("RemarkName") for remark in self._remarks}
        need(1 <= len(names) == len(self._remarks) <= 32, "temMALFORMED")
        for remark in self._remarks:
            need(1 <= size(remark, "RemarkName") <= 256, "temMALFORMED")
            if "RemarkValue" in remark:
                need(1 <= size(remark, "RemarkValue") <= 256, "temMALFORMED")
            need(remark.get("Flags", 0) <= ("RemarkValue" in remark), "temMALFORMED")

    def _merged(self) -> list[Json] | None:
        need(entry := self.view.get(self.tx["ObjectID"]), "tecNO_TARGET")
        if entry["LedgerEntryType"] not in ("URIToken", "AccountRoot"):
            raise Unsupported("Remarks on anything but a URIToken or an account")
        need(entry.get("Issuer", entry.get("Account")) == self.sender, "tecNO_PERMISSION")
        kept = {remark["RemarkName"]: remark for remark in members(entry, "Remarks", "Remark")}
        for remark in self._remarks:
            name, value = remark["RemarkName"], remark.get("RemarkValue")
            if kept.get(name, {}).get("Flags") == _IMMUTABLE:
                need(value == kept[name]["RemarkValue"], "tecIMMUTABLE")
            elif value:
                kept[name] = {field: given for field, given in remark.items() if given}
            else:
                kept.pop(name, None)
        need(len(kept) <= 32, "tecTOO_MANY_REMARKS")
        return [{"Remark": kept[name]} for name in sorted(kept)] or None

    def admit(self) -> None:
        self._merged()

    def apply(self) -> None:
        self.view.update(self.tx["ObjectID"], Remarks=self._merged())
