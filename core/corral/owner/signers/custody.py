"""The one seam between use cases and stronger keys: `Owner.custody` gives this on an EVM network.

Whatever the words' key may not do itself is put to the wallet's owner as typed data, and the words'
key only relays it and pays the fee.
"""

import hashlib
import time
from collections.abc import Sequence
from typing import Any, get_args

from eth_utils.crypto import keccak
from msgspec import convert, json, to_builtins

from corral.keys.owner import OwnerKeys
from corral.keys.typed import Action, Typed
from corral.ledgers.evm import deployment, owning, wallet_codec
from corral.ledgers.evm.custody import EvmCustody
from corral.ledgers.evm.deployment import FACTORY
from corral.ledgers.evm.owning import ACCEPTING, Title
from corral.ledgers.evm.rpc import Rpc
from corral.ledgers.interface import Found, Progress
from corral.model.changes import Change, SetDevice
from corral.model.errors import CorralError
from corral.model.networks import Network
from corral.model.spends import Approval, Payment
from corral.owner.context import Owner
from corral.owner.signers import book, collecting, directory
from corral.owner.signers.book import Signer, Signing

_CHANGES = {kind.__name__: kind for kind in get_args(Change)}
_HARDWARE_LIFETIME = 900


def changes_of(signing: Signing) -> list[Change]:
    return [convert(fields, _CHANGES[name]) for name, fields in signing.changes]


def actions_of(changes: Sequence[Change]) -> list[Action]:
    return [Action(*wallet_codec.action(change)) for change in changes]


class SignerCustody(EvmCustody):
    def __init__(self, owner: Owner, network: Network) -> None:
        super().__init__(network, owner.keys.vault.owner_address, owner.home)
        self._app = owner

    @property
    def rpc(self) -> Rpc:
        return self._rpc

    async def holder(self, keys: OwnerKeys, address: str) -> Signer | None:
        """The stronger key at this address, or None if it is the words' own."""
        if address == keys.evm.address:
            return None
        known = book.at(self._app, self.network, address)
        if not known and (factory := await deployment.find(self._rpc, keys)):
            await directory.learn(self._app, keys, self.network, factory)  # from another laptop
        if signer := known or book.at(self._app, self.network, address):
            return signer
        raise CorralError(
            "other_owner",
            f"This wallet belongs to {address}, so nothing was done. If that is yours, add it "
            "with `corral signer add`.",
        )

    # Signing

    def _gist(self, typed: Typed) -> object:
        """What stays the same from one attempt to the next. This device's top-up does not."""
        actions, device = typed.actions, self._app.keys.need_device().evm.address.lower()
        if actions[:1] == [ACCEPTING]:
            actions = [ACCEPTING]  # which devices it lacks changes as its other wallets arrive
        meant = [
            a for a in actions if (a.kind, a.account, a.cap) != (wallet_codec.DEVICE, device, 1)
        ]
        return typed.chain_id, typed.contract, typed.message | {"deadline": 0, "actions": meant}

    async def signature(
        self, signer: Signer, typed: Typed, now: int, progress: Progress, **context: Any
    ) -> tuple[Signing, bytes]:
        wanted = Signing(
            signer=signer,
            typed=typed,
            network=self.network.name,
            intent=hashlib.sha256(json.encode([signer.address, self._gist(typed)])).hexdigest(),
            lapses=time.time() + typed.number("deadline") - now - book.MARGIN,
            **context,
        )
        return await collecting.collect(self._app, self._rpc, wanted, now, progress)

    def batch(
        self, by: Signer | None, wallet: str, at: Title, actions: Sequence[Action], nonce: int
    ) -> Typed:
        terms = actions, nonce, at.now + _lifetime(by), at.view.era
        return Typed.of("Batch", self.network.chain_id, wallet, *terms)

    async def relay(
        self, keys: OwnerKeys, typed: Typed, signature: bytes, progress: Progress
    ) -> str:
        progress(f"Waiting for {self.network.label} to confirm")
        tx = await self._transact(keys, owning.relaying(typed, signature))
        # Others for the same turn can no longer be used.
        turn = _turn(typed)
        book.drop(self._app, *(s.id for s in book.signings(self._app) if _turn(s.typed) == turn))
        return tx

    def _context(self, agent_id: str, changes: Sequence[Change]) -> dict[str, Any]:
        device = self._app.keys.need_device().evm.address
        meant = [c for c in changes if not (isinstance(c, SetDevice) and c.address == device)]
        packed = tuple((type(change).__name__, to_builtins(change)) for change in meant)
        return {"agent_id": agent_id, "changes": packed}

    # What use cases ask of any custody

    async def approve_as(
        self,
        signer: Signer,
        agent_id: str,
        payment: Payment,
        terms: tuple[int, int, int],
        despite: Sequence[str],
        progress: Progress,
    ) -> Approval:
        """`terms` are the ledger's time, the deadline and the era."""
        (now, deadline, era), wallet = terms, self._app.wallet(agent_id, payment.network).address
        typed = wallet_codec.typed_approval(self.network.chain_id, wallet, payment, deadline, era)
        signing, signature = await self.signature(
            signer, typed, now, progress, agent_id=agent_id, despite=tuple(despite)
        )
        deadline, digest = signing.typed.number("deadline"), signing.typed.digest
        return Approval(deadline, era, "0x" + signature.hex(), "0x" + digest.hex())

    async def change(
        self, keys: OwnerKeys, wallet: str, changes: Sequence[Change], progress: Progress
    ) -> str:
        title, actions = await owning.title(self._rpc, wallet), actions_of(changes)
        if not (signer := await self.holder(keys, title.view.owner)):
            return await super().change(keys, wallet, changes, progress)
        agents = self._app.store.agents()
        agent_id = next((a.id for a in agents for w in a.wallets if w.address == wallet), "")
        typed = self.batch(signer, wallet, title, actions, title.view.nonce)
        context = self._context(agent_id, changes)
        signing, signature = await self.signature(signer, typed, title.now, progress, **context)
        return await self.relay(keys, signing.typed, signature, progress)

    async def create(
        self, keys: OwnerKeys, name: str, changes: Sequence[Change], progress: Progress
    ) -> Found:
        if not (signer := book.for_new(self._app, self.network)):
            return await super().create(keys, name, changes, progress)
        at, salt = await self._factory(keys, progress), keccak(text=name)
        address = deployment.wallet_address(at, signer.address, salt)
        await directory.write(self._app, self.network.name, at)
        if not (await deployment.has_code(self._rpc, address))[0]:
            now = await owning.now(self._rpc)
            actions = actions_of([*changes, SetDevice(keys.evm.address, True)])
            terms = signer.address, salt, actions, now + _lifetime(signer)
            typed = Typed.of("Create", self.network.chain_id, at, *terms)
            context = self._context(name, changes)
            signing, signature = await self.signature(signer, typed, now, progress, **context)
            await self.relay(keys, signing.typed, signature, progress)
        return Found(address, at, b"")

    async def _holders(self, keys: OwnerKeys, factory: str) -> list[str]:
        await directory.learn(self._app, keys, self.network, factory)
        known = [each.address for each in book.signers(self._app) if each.serves(self.network)]
        return [*await super()._holders(keys, factory), *known]

    async def lists(self, factory: str, holder: str, device: str) -> bool:
        return bool(await self._read(FACTORY.devices, factory, holder, device))

    async def knows_device(self, factory: str, device: str) -> bool:
        """For all of the fleet's wallets: the factory keeps a list for each of their owners."""
        holders = {
            wallet.view.owner
            for agent in self._app.store.agents()
            if (wallet := agent.wallet(self.network.name)) and wallet.view
        }
        # The words are a device of each stronger key of ours, and of no stranger's.
        ours = [h for h in holders if h == self._owner or await self.lists(factory, h, self._owner)]
        return all([await self.lists(factory, each, device) for each in ours or [self._owner]])


def _lifetime(signer: Signer | None) -> int:
    by_hand = signer and signer.kind not in book.HARDWARE
    return book.BATCH_LIFETIME if by_hand else _HARDWARE_LIFETIME


def _turn(typed: Typed) -> object:
    message = typed.message
    return typed.chain_id, typed.contract, typed.kind, message.get("nonce"), message.get("salt")


async def opened(owner: Owner, network: str) -> SignerCustody:
    custody = await owner.custody(network, signing=True)
    if not isinstance(custody, SignerCustody):
        raise CorralError(
            "not_evm",
            f"Only EVM wallets can have a stronger key. On {custody.network.label} your 24 words "
            "stay the owner.",
        )
    return custody
