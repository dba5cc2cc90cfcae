"""Trust lines, and issued money moving between holders through its issuer."""

from decimal import ROUND_DOWN, ROUND_UP, Context, Decimal

from corral.ledgers.xahau import ids
from corral.ledgers.xahau.addresses import ONE_ACCOUNT, account_id
from corral.ledgers.xahau.xfl import DIGITS, value_text
from corral.sandbox.xahau.view import Json, Root, View

# The low account's flags. The high account's are one bit up.
RESERVE, AUTH, NO_RIPPLE, FREEZE = 1 << 16, 1 << 18, 1 << 20, 1 << 22
NEAREST, DOWN, UP = Context(DIGITS), Context(DIGITS, ROUND_DOWN), Context(DIGITS, ROUND_UP)
_ENDLESS = Decimal("Infinity")


class Line:
    """A trust line as `account` sees it. It need not exist yet."""

    def __init__(self, view: View, account: str, peer: str, currency: str) -> None:
        self._view, self.account, self.peer, self.currency = view, account, peer, currency
        self.index = ids.trust_line_id(account, peer, currency)
        self._high = account_id(account) > account_id(peer)
        self._limit = "HighLimit" if self._high else "LowLimit"

    @property
    def entry(self) -> Json:
        return self._view.get(self.index)

    @property
    def other(self) -> "Line":
        return Line(self._view, self.peer, self.account, self.currency)

    @property
    def balance(self) -> Decimal:
        value = Decimal(self.entry["Balance"]["value"] if self.entry else 0)
        return -value if self._high else value

    @property
    def limit(self) -> Decimal:
        return Decimal(self.entry[self._limit]["value"] if self.entry else 0)

    def has(self, flag: int) -> bool:
        return bool(self.entry.get("Flags", 0) & flag << self._high)

    def flag(self, flag: int, on: bool) -> None:
        bit = flag << self._high
        self._view.update(self.index, Flags=self.entry["Flags"] & ~bit | bit * on)

    def _amount(self, value: Decimal, issuer: str) -> Json:
        return {"currency": self.currency, "issuer": issuer, "value": value_text(value)}

    def open(self) -> None:
        self._view.create(
            self.index,
            "RippleState",
            Balance=self._amount(Decimal(0), ONE_ACCOUNT),
            LowNode="0",
            HighNode="0",
            _owners=(self.account, self.peer),
        )
        for side in (self, self.other):
            side.set_limit(Decimal(0))
            side.flag(NO_RIPPLE, not self._view.has(side.account, Root.defaultRipple))

    def set_limit(self, limit: Decimal) -> None:
        self._view.update(self.index, **{self._limit: self._amount(limit, self.account)})

    def add(self, value: Decimal) -> None:
        if not self.entry:
            self.open()
        total = NEAREST.add(self.balance, value)
        self._view.update(
            self.index, Balance=self._amount(-total if self._high else total, ONE_ACCOUNT)
        )
        self.settle()

    def settle(self) -> None:
        """A side that differs from its defaults takes a reserve. With neither, the line goes."""
        for side in (self, self.other):
            unusual = side.has(NO_RIPPLE) == self._view.has(side.account, Root.defaultRipple)
            used = bool(side.limit or side.balance > 0 or side.has(FREEZE) or unusual)
            self._view.count(side.account, used - side.has(RESERVE))
            side.flag(RESERVE, used)
        if not self.has(RESERVE) and not self.other.has(RESERVE):
            self._view.erase(self.index)


class Transfer:
    """The way of one issued currency from `source` to `target`."""

    def __init__(self, view: View, source: str, target: str, amount: Json) -> None:
        self._view, self._issuer = view, amount["issuer"]
        self.paying, self.paid = (
            None if party == self._issuer else Line(view, party, self._issuer, amount["currency"])
            for party in (source, target)
        )
        self._lines = [line for line in (self.paying, self.paid) if line]
        rate = view.account(self._issuer).get("TransferRate", 10**9)
        self.rate = Decimal(rate).scaleb(-9) if self.paying and self.paid else Decimal(1)

    @property
    def frozen(self) -> bool:
        """A freeze never stops money between a holder and the issuer."""
        return len(self._lines) == 2 and (
            self._view.has(self._issuer, Root.globalFreeze)
            or self._lines[0].other.has(FREEZE)
            or self._lines[1].has(FREEZE)
        )

    @property
    def ripples(self) -> bool:
        closed = [
            line.other.has(NO_RIPPLE)
            if line.entry
            else not self._view.has(self._issuer, Root.defaultRipple)
            for line in self._lines
        ]
        return closed != [True, True]

    @property
    def authorized(self) -> bool:
        required = self._view.has(self._issuer, Root.requireAuthorization)
        return not (required and self.paid) or self._lines[-1].other.has(AUTH)

    @property
    def funds(self) -> Decimal:
        """The most that the source can deliver."""
        return DOWN.divide(self.paying.balance, self.rate) if self.paying else _ENDLESS

    @property
    def room(self) -> Decimal:
        return DOWN.subtract(self.paid.limit, self.paid.balance) if self.paid else _ENDLESS

    def move(self, value: Decimal) -> None:
        if self.paying:
            self.paying.add(-UP.multiply(value, self.rate))
        if self.paid:
            self.paid.add(value)
