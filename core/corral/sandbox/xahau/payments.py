"""Transactions that move money, or let it be moved."""

from corral.ledgers.xahau.addresses import ONE_ACCOUNT, ZERO_ACCOUNT
from corral.ledgers.xahau.xfl import value_text
from corral.sandbox.xahau.lines import AUTH, DOWN, FREEZE, NO_RIPPLE, Line, Transfer
from corral.sandbox.xahau.rule import Rule, Stakes, issue_of, numbered_id, value_of
from corral.sandbox.xahau.view import BASE_RESERVE, Root, Unsupported, need

_PARTIAL = 1 << 17


class Payment(Rule):
    required = "Destination Amount"
    optional = "DestinationTag InvoiceID SendMax DeliverMin Paths"
    allowed_flags = 7 << 16

    def check(self) -> None:
        amount = self.tx["Amount"]
        most = self.tx.get("SendMax", amount)
        need(self.target != ZERO_ACCOUNT, "temDST_NEEDED")
        need(value_of(amount) > 0 and value_of(most) > 0, "temBAD_AMOUNT")
        if issue_of(most) != issue_of(amount) or "Paths" in self.tx or self.flags & 5 << 16:
            raise Unsupported("payments along paths or between currencies")
        need(self.target != self.sender, "temREDUNDANT")
        if isinstance(amount, str):
            need("SendMax" not in self.tx, "temBAD_SEND_NATIVE_MAX")
            need(not self.flags & _PARTIAL, "temBAD_SEND_NATIVE_PARTIAL")
        if least := self.tx.get("DeliverMin"):
            need(self.flags & _PARTIAL and issue_of(least) == issue_of(amount), "temBAD_AMOUNT")
            need(0 < value_of(least) <= value_of(amount), "temBAD_AMOUNT")

    def admit(self) -> None:
        if not self.view.account(self.target):
            need(isinstance(self.tx["Amount"], str), "tecNO_DST")
            need(int(self.tx["Amount"]) >= BASE_RESERVE, "tecNO_DST_INSUF_NATIVE")
        self.need_tag()

    def apply(self) -> None:
        if not isinstance(self.tx["Amount"], str):
            return self._issued()
        view, drops = self.view, int(self.tx["Amount"])
        kept = max(view.reserve(self.sender), int(self.tx["Fee"]))
        need(self.prior >= drops + kept, "tecUNFUNDED_PAYMENT")
        if not view.account(self.target):
            view.open_account(self.target)
        rescue = max(drops, view.balance(self.target)) <= BASE_RESERVE
        need(self.may_deposit() or rescue, "tecNO_PERMISSION")
        view.credit(self.sender, -drops)
        view.credit(self.target, drops)
        return view.flag(self.target, Root.passwordSpent, False)

    def _issued(self) -> None:
        amount = self.tx["Amount"]
        need(self.may_deposit(), "tecNO_PERMISSION")
        way = Transfer(self.view, self.sender, self.target, amount)
        most = DOWN.divide(value_of(self.tx.get("SendMax", amount)), way.rate)
        value = min(value_of(amount), most, way.funds, way.room)
        need(value > 0 and way.ripples and way.authorized and not way.frozen, "tecPATH_DRY")
        if value < value_of(amount):
            need(self.flags & _PARTIAL, "tecPATH_PARTIAL")
            need(value >= value_of(self.tx.get("DeliverMin", "0")), "tecPATH_PARTIAL")
            self.meta["DeliveredAmount"] = amount | {"value": value_text(value)}
        way.move(value)


class TrustSet(Rule):
    required = "LimitAmount"
    allowed_flags = 0b110111 << 16
    _AUTHORIZE, _NO_RIPPLE, _RIPPLE, _FREEZE, _THAW = (1 << bit for bit in (16, 17, 18, 20, 21))

    def check(self) -> None:
        limit = self.tx["LimitAmount"]
        need(issue_of(limit) and value_of(limit) >= 0, "temBAD_LIMIT")
        need(limit["issuer"] not in (ZERO_ACCOUNT, ONE_ACCOUNT), "temDST_NEEDED")

    @property
    def _line(self) -> Line:
        limit = self.tx["LimitAmount"]
        return Line(self.view, self.sender, limit["issuer"], limit["currency"])

    def stakes(self) -> Stakes:
        return [(self.tx["LimitAmount"]["issuer"], False)]

    def admit(self) -> None:
        line, view = self._line, self.view
        if self.flags & self._AUTHORIZE:
            need(view.has(self.sender, Root.requireAuthorization), "tefNO_AUTH_REQUIRED")
        need(line.peer != self.sender, "temDST_IS_SRC")
        need(view.account(line.peer), "tecNO_DST")
        need(
            line.entry or not view.has(line.peer, Root.disallowIncomingTrustline),
            "tecNO_PERMISSION",
        )

    def apply(self) -> None:
        line, view, limit = self._line, self.view, value_of(self.tx["LimitAmount"])
        new, owned = not line.entry, view.account(self.sender)["OwnerCount"]
        if new:
            need(limit or self.flags & self._AUTHORIZE, "tecNO_LINE_REDUNDANT")
            line.open()
            line.flag(NO_RIPPLE, False)
        line.set_limit(limit)
        if self.flags & self._AUTHORIZE:
            line.flag(AUTH, True)
        if (rippling := self.flags & (self._NO_RIPPLE | self._RIPPLE)) == self._NO_RIPPLE:
            need(line.balance >= 0, "tecNO_PERMISSION")
        if rippling.bit_count() == 1:
            line.flag(NO_RIPPLE, rippling == self._NO_RIPPLE)
        if (freezing := self.flags & (self._FREEZE | self._THAW)).bit_count() == 1:
            line.flag(FREEZE, freezing == self._FREEZE and not view.has(self.sender, Root.noFreeze))
        line.settle()
        if view.account(self.sender)["OwnerCount"] > owned >= 2:  # the first two need no reserve
            self.need_reserve(0, "tecNO_LINE_INSUF_RESERVE" if new else "tecINSUF_RESERVE_LINE")


class CheckCreate(Rule):
    required = "Destination SendMax"
    optional = "DestinationTag InvoiceID"

    def check(self) -> None:
        need(self.target != self.sender, "temREDUNDANT")
        need(value_of(self.tx["SendMax"]) > 0, "temBAD_AMOUNT")

    def admit(self) -> None:
        need(self.view.account(self.target), "tecNO_DST")
        need(not self.view.has(self.target, Root.disallowIncomingCheck), "tecNO_PERMISSION")
        self.need_tag()

    def apply(self) -> None:
        self.need_reserve()
        names = f"Account SourceTag {self.required} {self.optional}".split()
        self.view.give(
            self.sender,
            self.own_id("C"),
            "Check",
            Sequence=self.sequence,
            DestinationNode="0",
            _owners=(self.sender, self.target),
            **{name: self.tx.get(name) for name in names},
        )


class CheckCancel(Rule):
    required = "CheckID"

    def stakes(self) -> Stakes:
        check = self.view.get(self.tx["CheckID"], "Check")
        return [(check["Account"], True), (check["Destination"], False)] if check else []

    def admit(self) -> None:
        need(check := self.view.get(self.tx["CheckID"], "Check"), "tecNO_ENTRY")
        need(self.sender in check["_owners"], "tecNO_PERMISSION")

    def apply(self) -> None:
        self.view.take(self.tx["CheckID"])


class OfferCreate(Rule):
    """An offer only rests on the books: the stand-in has no exchange."""

    required = "TakerPays TakerGets"

    def check(self) -> None:
        pays, gets = self.tx["TakerPays"], self.tx["TakerGets"]
        need(issue_of(pays) or issue_of(gets), "temBAD_OFFER")
        need(value_of(pays) > 0 and value_of(gets) > 0, "temBAD_OFFER")
        need(issue_of(pays) != issue_of(gets), "temREDUNDANT")

    def admit(self) -> None:
        view, pays, gets = self.view, self.tx["TakerPays"], self.tx["TakerGets"]
        if any(view.where("_books", (issue_of(gets), issue_of(pays)))):
            raise Unsupported("offers that could cross")
        if issue_of(gets):
            need(Transfer(view, self.sender, gets["issuer"], gets).funds > 0, "tecUNFUNDED_OFFER")
        else:
            need(view.balance(self.sender) > view.reserve(self.sender), "tecUNFUNDED_OFFER")
        need(not issue_of(pays) or view.account(pays["issuer"]), "tecNO_ISSUER")

    def apply(self) -> None:
        self.need_reserve(1, "tecINSUF_RESERVE_OFFER")
        terms = {name: self.tx[name] for name in ("Account", "TakerPays", "TakerGets")}
        book = issue_of(terms["TakerPays"]), issue_of(terms["TakerGets"])
        self.view.give(
            self.sender, self.own_id("o"), "Offer", Sequence=self.sequence, _books=(book,), **terms
        )


class OfferCancel(Rule):
    required = "OfferSequence"

    def admit(self) -> None:
        upcoming = self.view.account(self.sender)["Sequence"]
        need(0 < self.tx["OfferSequence"] < upcoming, "temBAD_SEQUENCE")

    def apply(self) -> None:
        if self.view.get(index := numbered_id("o", self.sender, self.tx["OfferSequence"])):
            self.view.take(index)
