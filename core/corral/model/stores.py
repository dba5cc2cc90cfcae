"""Where a store is, and apart from that, what lets one in."""

from typing import Literal

from msgspec import Struct

from corral.model.amounts import Asset


class _Credits(Asset, frozen=True):
    def show(self, units: int) -> str:
        return "1 credit" if units == 10**self.decimals else super().show(units)


CREDITS = _Credits("winc", "credits", 12)  # Turbo's, which pay for Arweave
BUDGET_DAYS = 30


class StoreSpec(Struct, frozen=True, omit_defaults=True):
    """Holds no secret, so it may be shown and logged."""

    kind: Literal["folder", "s3", "ipfs", "codex", "arweave"]
    location: str  # an absolute path, bucket/prefix, or the URL of a node's API or Turbo's uploads
    endpoint: str = ""  # S3 other than Amazon's, or Turbo's payments
    region: str = ""
    gateways: tuple[str, ...] = ()  # Arweave's

    def __str__(self) -> str:
        if self.kind == "arweave":
            return f"Arweave through {self.location}"
        if self.kind != "s3":
            return self.location
        return f"s3://{self.location}" + (f" at {self.endpoint}" if self.endpoint else "")


class Terms(Struct, frozen=True, array_like=True):
    """How much goes to a store that is paid for."""

    budget: int = 10**CREDITS.decimals  # for each agent, in any `BUDGET_DAYS`
    every: int = 86400  # seconds from one checkpoint to the next, at least


class Credentials(Struct, frozen=True, omit_defaults=True):
    """S3: an access key and its secret. A node: a bearer token, or a user and a password."""

    secret: str
    key_id: str = ""

    def __repr__(self) -> str:
        return "Credentials(...)"

    def __rich_repr__(self) -> list[tuple[str, object]]:
        return []
