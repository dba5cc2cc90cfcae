"""Blobs as signed ANS-104 data items. Importing ArDrive's SDK takes half a second.

Only its signing is used: its requests have no timeout, and go to the main network by default.
"""

import base64
import hashlib
from typing import NamedTuple

from turbo_sdk import EthereumSigner
from turbo_sdk.bundle import create_data, sign

OVERHEAD = 1024  # bytes that an item adds to its blob, at most
FORMAT, FOLDER, NAME, HASH = "Corral-Format", "Corral-Folder", "Corral-Name", "Corral-Sha256"
VERSION = "1"


class Item(NamedTuple):
    id: str
    raw: bytes


def _text(data: bytes) -> str:
    return base64.urlsafe_b64encode(data).decode().rstrip("=")


def folder_of(name: str) -> str:
    """A name's first part. For a checkpoint, that is its agent."""
    return name.partition("/")[0]


class Signer:
    def __init__(self, secret: bytes) -> None:
        self._key = EthereumSigner(secret.hex())
        self.address = self._key.get_wallet_address()  # by which Turbo keeps its credit
        self.owner = _text(hashlib.sha256(self._key.public_key or b"").digest())  # at gateways

    def item(self, name: str, data: bytes) -> Item:
        """The same blob is always the same item: neither its anchor nor its signature is random."""
        digest = hashlib.sha256(data).hexdigest()
        tags = {FORMAT: VERSION, FOLDER: folder_of(name), NAME: name, HASH: digest}
        pairs = [{"name": tag, "value": value} for tag, value in tags.items()]
        item = create_data(bytearray(data), self._key, pairs, anchor=digest[:32])
        return Item(_text(sign(item, self._key)), bytes(item.get_raw()))  # type: ignore[no-untyped-call]
