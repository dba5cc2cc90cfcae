"""Arweave as a store. An address is a blob's first folder and its SHA-256."""

import asyncio
import hashlib
from pathlib import Path

from corral.model.errors import CorralError
from corral.model.stores import StoreSpec
from corral.stores.arweave.gateway import Gateway
from corral.stores.arweave.items import Signer, folder_of
from corral.stores.arweave.payments import Payments, Upload
from corral.stores.arweave.turbo import Turbo
from corral.stores.interface import Listed, Store, checked


class ArweaveStore(Store):
    """`secret` signs and pays, at most `budget` for each first folder. `home` keeps that count.

    Gateways are asked what a folder holds once, so open it anew for each piece of work.
    """

    permanent = True

    def __init__(self, spec: StoreSpec, secret: bytes, home: Path, budget: int) -> None:
        self.label = str(spec)
        self.signer = Signer(secret)
        service = hashlib.sha256(spec.location.encode()).hexdigest()[:16]
        self.payments = Payments(home / f"{service}.db")
        self.turbo = Turbo(self, spec, self.signer.address, self.payments, budget)
        self.gateways = [Gateway(self, url) for url in spec.gateways]
        self._folders: dict[str, dict[str, set[Upload]]] = {}
        self._listing = asyncio.Lock()

    async def put(self, name: str, data: bytes) -> str:
        self.check_size(len(data))
        item = await asyncio.to_thread(self.signer.item, checked(name), data)
        upload = Upload(item.id, folder_of(name), name, hashlib.sha256(data).hexdigest())
        await self.turbo.upload(upload, item)
        if upload.folder in self._folders:
            self._folders[upload.folder].setdefault(upload.digest, set()).add(upload)
        return _address(upload)

    async def get(self, address: str) -> bytes:
        """Raises `store_lagging` for what is known to have been sent, but is not served yet."""
        folder, _, digest = checked(address).partition("/")
        if not (uploads := (await self._folder(folder)).get(digest)):
            raise self.error("blob_missing")
        faults = []
        for gateway in list(self.gateways):
            try:
                for upload in uploads.copy():
                    data = await gateway.data(upload.item)
                    if data is not None and hashlib.sha256(data).hexdigest() == digest:
                        return data
            except CorralError as error:
                faults.append(error)
            self.gateways.sort(key=lambda other: other is gateway)
        raise faults[0] if len(faults) == len(self.gateways) else self.error("store_lagging")

    async def locate(self, name: str, sha256: bytes) -> str:
        return f"{folder_of(name)}/{sha256.hex()}"

    async def list(self, folder: str) -> list[Listed]:
        held = await self._folder(folder_of(checked(folder)))
        found = {Listed(each.name, _address(each)) for same in held.values() for each in same}
        return sorted(blob for blob in found if blob.name.startswith(f"{folder}/"))

    async def close(self) -> None:
        await self.turbo.close()
        for gateway in self.gateways:
            await gateway.close()
        self.payments.close()

    async def _folder(self, folder: str) -> dict[str, set[Upload]]:
        """By hash: what any gateway lists, and what Turbo has taken from this computer."""
        async with self._listing:
            if folder not in self._folders:
                held: dict[str, set[Upload]] = {}
                for upload in (*await self._listed(folder), *self.payments.accepted(folder)):
                    held.setdefault(upload.digest, set()).add(upload)
                self._folders[folder] = held
        return self._folders[folder]

    async def _listed(self, folder: str) -> set[Upload]:
        found: set[Upload] = set()
        faults = []

        async def ask(gateway: Gateway) -> None:
            try:
                found.update(await gateway.uploads(self.signer.owner, folder))
            except CorralError as error:
                faults.append(error)

        await asyncio.gather(*map(ask, self.gateways))
        if len(faults) == len(self.gateways):
            raise faults[0]
        return found


def _address(upload: Upload) -> str:
    return f"{upload.folder}/{upload.digest}"
