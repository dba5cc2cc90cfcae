"""An owner's wallets on one EVM network."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

from eth_utils.crypto import keccak
from msgspec.structs import replace

from corral.keys.device import DeviceKeys
from corral.keys.owner import OwnerKeys
from corral.ledgers.evm import account, deployment, owning, simulating, wallet_codec
from corral.ledgers.evm.account import transact
from corral.ledgers.evm.contracts import Function, Transaction, contract
from corral.ledgers.evm.deployment import FACTORY
from corral.ledgers.evm.fees import ASK_PRICE, going_price
from corral.ledgers.evm.queries import connected
from corral.ledgers.evm.rpc import Fault, Quantity, Rpc, malformed, read
from corral.ledgers.evm.wallet_codec import WALLET, checksummed
from corral.ledgers.interface import Found, Progress, Standing
from corral.ledgers.nodes import ask_each
from corral.model.amounts import Asset
from corral.model.changes import Change, SetPayee
from corral.model.errors import CorralError
from corral.model.limits import WalletView
from corral.model.networks import Network
from corral.model.simulations import Simulation
from corral.model.spends import Approval, Payment

_PAGE = 128  # wallets in one call to the factory
_CREATE_GAS = 5_000_000
_ERC20 = contract("play_token")  # for its interface, which is the standard one


class EvmCustody:
    def __init__(self, network: Network, owner: str, home: Path) -> None:
        self.network = network
        self._owner = owner
        self._home = home
        self._rpc = Rpc(network)

    async def _read(self, function: Function, at: str, *arguments: object) -> Any:
        return function.result(await self._rpc.one(function(at, *arguments).call()))[0]

    async def views(self, factory: str, wallets: Sequence[str]) -> list[WalletView | None]:
        assets = wallet_codec.reported_assets(self.network)
        page = min(_PAGE, 640 // len(assets))  # stays well under the gas that nodes give a call
        calls = [
            FACTORY.survey(factory, wallets[start : start + page], assets).call()
            for start in range(0, len(wallets), page)
        ]
        answers = await self._rpc.batch(calls)
        reports = [report for answer in answers for report in FACTORY.survey.result(answer)[0]]
        if len(reports) != len(wallets):
            raise malformed()
        return [
            wallet_codec.read_view(self.network, report) if report else None for report in reports
        ]

    async def standing(self, wallet: str, payments: Sequence[Payment]) -> Standing:
        return await _standing(self._rpc, wallet, payments)

    async def agreed_standing(self, wallet: str, payments: Sequence[Payment]) -> Standing:
        async def ask(alone: Network) -> Standing:
            async with connected(alone) as rpc:
                return await _standing(rpc, wallet, payments)

        standings = await ask_each(
            self.network, ask, lambda each: (each.entries, each.era), "this wallet's payments"
        )
        return min(standings, key=lambda each: each.time)  # no one node ends an approval early

    async def balance(self, address: str, asset: Asset | None = None) -> int:
        if asset and asset != self.network.coin:
            return int(await self._read(_ERC20.balanceOf, asset.id, address))
        return int(read(await self._rpc.one(("eth_getBalance", [address, "latest"])), Quantity))

    async def creation_cost(self, *, first: bool) -> int:
        (deployed,) = await deployment.has_code(self._rpc, deployment.shared_address())
        gas = _CREATE_GAS + (2 * deployment.DEPLOY_GAS if first and not deployed else 0)
        return 2 * gas * going_price(await self._rpc.batch(ASK_PRICE)).most

    async def token(self, address: str) -> Asset:
        calls = [_ERC20.symbol(address).call(), _ERC20.decimals(address).call()]
        symbol, decimals = await self._rpc.batch(calls)
        if isinstance(decimals, Fault) or decimals == "0x":
            raise CorralError(
                "not_a_token",
                f"{address} is not an ERC-20 token on {self.network.label}. Check the address "
                "and the network.",
            )
        try:
            name = _ERC20.symbol.result(symbol)[0]
        except CorralError:
            name = ""  # the standard lets a token go without one
        return Asset(address, name, _ERC20.decimals.result(decimals)[0])

    def approve(
        self, keys: OwnerKeys, wallet: str, payment: Payment, deadline: int, era: int
    ) -> Approval:
        typed = wallet_codec.typed_approval(self.network.chain_id, wallet, payment, deadline, era)
        signature = keys.evm.sign_typed(typed.full)
        return Approval(deadline, era, "0x" + signature.hex(), "0x" + typed.digest.hex())

    async def _transact(self, keys: OwnerKeys | DeviceKeys, transaction: Transaction) -> str:
        return await transact(self._rpc, keys.evm, self._home, transaction)

    async def _factory(self, keys: OwnerKeys, progress: Progress) -> str:
        if at := await deployment.find(self._rpc, keys):
            return at
        progress(f"Deploying Corral's factory, the first on {self.network.label}")
        return await deployment.deploy(self._rpc, keys, self._home)

    async def create(
        self, keys: OwnerKeys, name: str, changes: Sequence[Change], progress: Progress
    ) -> Found:
        at, salt = await self._factory(keys, progress), keccak(text=name)
        address = deployment.wallet_address(at, self._owner, salt)
        if not (await deployment.has_code(self._rpc, address))[0]:
            progress("Creating the wallet")
            actions = [wallet_codec.action(change) for change in changes]
            deadline = await account.deadline(self._rpc)
            await self._transact(keys, owning.creating(at, self._owner, salt, actions, deadline))
        return Found(address, at, b"")

    async def write_record(self, keys: OwnerKeys, wallet: Found) -> None:
        page = record_page(wallet.address)
        revision, _ = await self._read(FACTORY.records, wallet.factory, self._owner, page)
        arguments = (
            self._owner,
            page,
            revision,
            wallet.record,
            await account.deadline(self._rpc),
            b"",
        )
        await self._transact(keys, FACTORY.set_record(wallet.factory, *arguments))

    async def _holders(self, keys: OwnerKeys, factory: str) -> list[str]:
        """The addresses whose wallets are this owner's."""
        return [self._owner]

    async def discover(self, keys: OwnerKeys) -> list[Found]:
        at = await deployment.find(self._rpc, keys)
        if not at:
            return []
        listed: dict[str, None] = {}
        for holder in (holders := await self._holders(keys, at)):
            for start in range(0, await self._read(FACTORY.wallet_count, at, holder), _PAGE):
                page = await self._read(FACTORY.wallets, at, holder, start)
                if not page:
                    raise malformed()
                listed |= dict.fromkeys(map(checksummed, page))
        views = zip(listed, await self.views(at, list(listed)), strict=True)
        owned = [address for address, view in views if view and view.owner in holders]
        answers = await self._rpc.batch(
            [FACTORY.records(at, self._owner, record_page(address)).call() for address in owned]
        )
        return [
            Found(address, at, FACTORY.records.result(answer)[0][1])
            for address, answer in zip(owned, answers, strict=True)
        ]

    async def change(
        self, keys: OwnerKeys, wallet: str, changes: Sequence[Change], progress: Progress
    ) -> str:
        progress(f"Waiting for {self.network.label} to confirm")
        actions = [wallet_codec.action(change) for change in changes]
        deadline = await account.deadline(self._rpc)
        return await self._transact(keys, owning.managing(wallet, actions, deadline))

    async def transfer(self, keys: OwnerKeys, asset: Asset, amount: int, to: str) -> str:
        if asset == self.network.coin:
            return await self._transact(keys, Transaction(to, value=amount, pays=True))
        return await self._transact(keys, replace(_ERC20.transfer(asset.id, to, amount), pays=True))

    async def knows_device(self, factory: str, device: str) -> bool:
        return bool(await self._read(FACTORY.devices, factory, self._owner, device))

    async def freeze(
        self, keys: OwnerKeys | DeviceKeys, factory: str, wallets: Sequence[str]
    ) -> None:
        for start in range(0, len(wallets), _PAGE):
            await self._transact(keys, FACTORY.freeze(factory, wallets[start : start + _PAGE]))

    async def cancel(self, keys: OwnerKeys | DeviceKeys, wallet: str, payment: Payment) -> None:
        await self._transact(keys, WALLET.cancel(wallet, bytes.fromhex(payment.id)))

    async def listed(self, wallet: str) -> list[SetPayee]:
        return [SetPayee(checksummed(each)) for each in await self._read(WALLET.payee_list, wallet)]

    async def restrict(
        self, keys: OwnerKeys | DeviceKeys, wallet: str, dropped: Sequence[SetPayee], *, on: bool
    ) -> None:
        await self._transact(keys, WALLET.restrict(wallet, [each.address for each in dropped], on))

    async def simulate(self, wallet: str, owner: str, payment: Payment) -> Simulation:
        return await simulating.simulate(self._rpc, wallet, owner, payment)

    async def close(self) -> None:
        await self._rpc.close()


async def _standing(rpc: Rpc, address: str, payments: Sequence[Payment]) -> Standing:
    answers = await rpc.batch(wallet_codec.ask_standing(address, payments), signing=True)
    return wallet_codec.read_standing(payments, answers)


def record_page(address: str) -> bytes:
    return bytes.fromhex(address[2:]).rjust(32, b"\0")
