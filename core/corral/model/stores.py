"""Where a store is, and apart from that, what lets one in."""

from typing import Literal

from msgspec import Struct


class StoreSpec(Struct, frozen=True, omit_defaults=True):
    """Holds no secret, so it may be shown and logged."""

    kind: Literal["folder", "s3", "ipfs"]
    location: str  # an absolute path, bucket/prefix, or the URL of a node's API
    endpoint: str = ""  # S3 other than Amazon's
    region: str = ""

    def __str__(self) -> str:
        if self.kind != "s3":
            return self.location
        return f"s3://{self.location}" + (f" at {self.endpoint}" if self.endpoint else "")


class Credentials(Struct, frozen=True, omit_defaults=True):
    """S3: an access key and its secret. IPFS: a bearer token, or a user and a password."""

    secret: str
    key_id: str = ""

    def __repr__(self) -> str:
        return "Credentials(...)"

    def __rich_repr__(self) -> list[tuple[str, object]]:
        return []
