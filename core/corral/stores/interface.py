"""What every store can do. A store sees only ciphertext, and may withhold or alter it."""

import re
from abc import ABC, abstractmethod
from typing import NamedTuple, Self

from corral.model.errors import CorralError

# One IPFS block, and well within one message of the channel. Callers split what is larger.
MAX_BLOB = 1 << 20
MAX_NAME = 250
_PART = r"[a-z0-9][a-z0-9._-]*"
_NAME = re.compile(rf"{_PART}(/{_PART})*")

_WORDS = {
    "blob_missing": "{} does not hold that data. Try another store.",
    "blob_exists": "{} already holds data under that name, and it was kept. Use another name.",
    "blob_too_large": "{} takes and gives at most 1 MiB at a time. Split the data.",
    "store_unreachable": "{} cannot be reached. Check its address and that it is running.",
    "store_denied": "{} refused access. Check the credentials and what they allow.",
    "store_full": "{} has no room left. Free some space there.",
    "store_unsupported": "{} cannot list or delete what it holds. Use another store for that.",
    "store_lagging": "{} has been sent data that no gateway serves yet. That can take hours, and "
    "does not mean that it is lost. Try again later.",
    "store_failed": "{} failed. Check the store, then try again.",
}


class Listed(NamedTuple):
    name: str
    address: str


class Store(ABC):
    """Blobs of up to `MAX_BLOB` bytes, named like `folder/file` in lower case.

    Every failure is a `CorralError` with one of the codes above, `bad_blob_name`, `rate_limited`
    or `bad_reply`. A store that is paid for may also refuse to pay.
    """

    label: str  # for people; never holds a secret
    permanent = False  # each `put` is paid for, and nothing can be deleted
    expires = False  # it drops a blob after some weeks, unless that is put again

    @abstractmethod
    async def put(self, name: str, data: bytes) -> str:
        """Keep `data`, whole or not at all, and return the address that `get` takes.

        Nothing is ever overwritten: a store whose addresses are names raises `blob_exists` for a
        name that is taken, and any other gives different data a different address.
        """

    @abstractmethod
    async def get(self, address: str) -> bytes: ...

    async def locate(self, name: str, sha256: bytes) -> str:
        """The address that a blob with this name and hash has, if the store holds it."""
        return name

    async def list(self, folder: str) -> list[Listed]:
        """The blobs at any depth under `folder`, in order of name."""
        raise self.error("store_unsupported")

    async def delete(self, address: str) -> None:
        """Deleting what is not there succeeds."""
        raise self.error("store_unsupported")

    async def close(self) -> None:  # noqa: B027
        """Let go of any connections."""

    async def __aenter__(self) -> Self:
        return self

    async def __aexit__(self, *_: object) -> None:
        await self.close()

    def error(self, code: str, detail: str = "") -> CorralError:
        return CorralError(code, _WORDS[code].format(f"The store {self.label}"), detail[:500])

    def check_size(self, size: int) -> None:
        if size > MAX_BLOB:
            raise self.error("blob_too_large")


def is_name(name: str) -> bool:
    return len(name) <= MAX_NAME and _NAME.fullmatch(name) is not None


def checked(name: str) -> str:
    """A name that means the same in every store and cannot lead out of one."""
    if not is_name(name):
        raise CorralError(
            "bad_blob_name",
            "That is not a name or address in a store. Use lower-case letters, digits, dots, "
            "dashes and underscores, with / between folders.",
        )
    return name
