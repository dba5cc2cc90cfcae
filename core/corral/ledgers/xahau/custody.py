"""An owner's treasuries on one Xahau network.

Each is an account that the words give, with the treasury Hook on it. The owner's main account
manages them all by Invoke; a treasury's own key sets it up and withdraws from it. What other
ledgers call the factory is the first treasury, which lists the devices for all.
"""

import asyncio
import hashlib
import re
from collections.abc import Sequence
from pathlib import Path

from msgspec.structs import replace

from corral.keys.device import DeviceKeys
from corral.keys.owner import OwnerKeys
from corral.keys.xahau import XahauKeys, local_key
from corral.ledgers.interface import Found, Progress, SetDeviceAccount, SetRegularKey, Standing
from corral.ledgers.nodes import ask_each
from corral.ledgers.xahau import foreseeing, ids, payees, rekeying, treasury_setup
from corral.ledgers.xahau import treasury_codec as hook
from corral.ledgers.xahau.account import Account
from corral.ledgers.xahau.addresses import account_id, parse_payee
from corral.ledgers.xahau.client import Client
from corral.ledgers.xahau.codec import currency_code
from corral.ledgers.xahau.reading import Ledger
from corral.ledgers.xahau.signing import Key
from corral.ledgers.xahau.treasury_codec import Config
from corral.model.amounts import Asset
from corral.model.changes import (
    Change,
    RaiseLimit,
    SetAllowList,
    SetDevice,
    SetFeeBudget,
    SetLimit,
    SetPayee,
    SetSigner,
    Thaw,
    Withdraw,
)
from corral.model.errors import CorralError
from corral.model.limits import WalletView
from corral.model.networks import XAH, Network, issued
from corral.model.simulations import Simulation
from corral.model.spends import Approval, Payment

_PAGE = 8  # treasuries looked for, or frozen, at once; a node queues ten for one account


class XahauCustody:
    def __init__(self, network: Network, home: Path) -> None:
        self.network = network
        self.client = Client(network)
        self._home = home
        self._accounts: dict[tuple[str, str, str], Account] = {}

    def account(self, key: Key, treasury: str = "") -> Account:
        """The account that this key of the owner's is for."""
        if (at := (key.address, key.public, treasury)) not in self._accounts:
            self._accounts[at] = Account(self.client, key, self._home, treasury=treasury)
        return self._accounts[at]

    def keys(self, owner: OwnerKeys) -> XahauKeys:
        return owner.xahau_on(self.network.chain_id)

    async def _ledger(self) -> Ledger:
        return await Ledger.latest(self.client)

    # Reading

    async def views(self, factory: str, wallets: Sequence[str]) -> list[WalletView | None]:
        return await asyncio.gather(*map((await self._ledger()).view, wallets))

    async def standing(self, wallet: str, payments: Sequence[Payment]) -> Standing:
        return await (await self._ledger()).standing(wallet, payments)

    async def agreed_standing(self, wallet: str, payments: Sequence[Payment]) -> Standing:
        async def ask(one: Network) -> Standing:
            alone = XahauCustody(one, self._home)
            try:
                return await alone.standing(wallet, payments)
            finally:
                await alone.close()

        standings = await ask_each(
            self.network, ask, lambda each: (each.entries, each.era), "this wallet's payments"
        )
        return standings[0]

    async def balance(self, address: str, asset: Asset | None = None) -> int:
        return await (await self._ledger()).balance(address, (asset or XAH).id)

    async def creation_cost(self, *, first: bool) -> int:
        ledger = await self._ledger()
        accounts = (2 + first) * ledger.account_reserve  # treasury, identity, and this device's
        return accounts + await treasury_setup.cost(self.client, ledger)

    async def token(self, address: str) -> Asset:
        parts = re.fullmatch(r"([A-Za-z0-9]{3}|[0-9A-Fa-f]{40})[\s.:/+]+(\w+)", address.strip())
        try:
            if not parts:
                raise ValueError
            raw = ids.currency_id(parts[1].upper() if parts[1].islower() else parts[1])
        except ValueError:
            raise CorralError(
                "not_a_token",
                "Give a currency and its issuer, such as EVR.rEvernodee8dJLaFsujS6q1EiXvZYmHXr8.",
            ) from None
        issuer = parse_payee(parts[2], testnet=self.network.testnet).address
        if not await (await self._ledger()).account(issuer):
            raise CorralError(
                "not_a_token",
                f"The issuer {issuer} has no account on {self.network.label}. Check the address "
                "and the network.",
            )
        return issued(currency_code(raw), issuer, raw.strip(b"\0").decode("ascii", "replace"))

    async def knows_device(self, factory: str, device: str) -> bool:
        return bool(await (await self._ledger()).state(factory, hook.device_key(device)))

    async def listed(self, wallet: str) -> list[SetPayee]:
        return await (await self._ledger()).listed(wallet)

    async def simulate(self, wallet: str, owner: str, payment: Payment) -> Simulation:
        return await foreseeing.foresee(await self._ledger(), wallet, payment)

    async def require_payable(self, asset_id: str, units: int, to: str, tag: int | None) -> None:
        if problem := await (await self._ledger()).objection(asset_id, units, to, tag):
            raise CorralError(problem.value, f"Nothing was signed. {problem.text}")

    async def _configs(self, keys: OwnerKeys) -> list[Config]:
        ledger, found = await self._ledger(), list[Config]()
        while True:
            start = len(found)
            addresses = [self.keys(keys).treasury(n).address for n in range(start, start + _PAGE)]
            for config in await asyncio.gather(*map(ledger.config, addresses)):
                if not config:
                    return found
                found.append(config)

    async def discover(self, keys: OwnerKeys) -> list[Found]:
        known = len(await self._configs(keys))
        addresses = [self.keys(keys).treasury(number).address for number in range(known)]
        records = await asyncio.gather(*map((await self._ledger()).record, addresses))
        return [Found(at, addresses[0], each) for at, each in zip(addresses, records, strict=True)]

    # Signing

    def approve(
        self, keys: OwnerKeys, wallet: str, payment: Payment, deadline: int, era: int
    ) -> Approval:
        network = self.network.chain_id
        return hook.approve(self.keys(keys).approver, network, wallet, payment, deadline, era)

    async def create(
        self, keys: OwnerKeys, name: str, changes: Sequence[Change], progress: Progress
    ) -> Found:
        main, digest = self.keys(keys).key(), hashlib.sha256(name.encode()).digest()
        configs = await self._configs(keys)
        number = next((n for n, each in enumerate(configs) if each.name == digest), len(configs))
        key, keeper = self.keys(keys).treasury(number), self.keys(keys).treasury(0).address
        if number == len(configs):
            needed = await self.creation_cost(first=False) + self.network.fee_float
            if (held := await self.balance(main.address)) < needed:
                raise CorralError(
                    "no_gas",
                    f"Your address {main.address} has {XAH.show(held)} to spend, and a treasury "
                    f"takes about {XAH.show(needed)}. Nothing was moved. Send it more.",
                )
            identity = self.keys(keys).identity(key.address).address
            approver = bytes.fromhex(self.keys(keys).approver.public)
            config = Config(
                self.network.chain_id, number, main.address, identity, keeper, approver, digest
            )
            progress("Opening the treasury and installing its Hook")
            await treasury_setup.install(self.account(main), self.account(key), config)
        config = await (await self._ledger()).known_config(key.address)
        if config.name != digest:
            raise CorralError(
                "busy", "Another wallet was being created at the same moment. Try again."
            )
        if config.epoch:  # its rules are set; what follows them may not be
            changes = [change for change in changes if isinstance(change, SetDevice)]
        await self.change(keys, key.address, changes, progress)
        return Found(key.address, keeper, b"")

    async def write_record(self, keys: OwnerKeys, wallet: Found) -> None:
        await self._manage(keys, wallet.address, hook.record_parts(wallet.record))

    async def change(
        self, keys: OwnerKeys, wallet: str, changes: Sequence[Change], progress: Progress
    ) -> str:
        """Limits, payees, a new signer and a thaw take effect together; the rest, one by one."""
        config = await (await self._ledger()).known_config(wallet)
        if (key := self.keys(keys).treasury(config.number)).address != wallet:
            raise CorralError("other_owner", "Other words own that treasury. Nothing was changed.")
        main, treasury = self.account(self.keys(keys).key()), self.account(key)
        progress(f"Waiting for {self.network.label} to confirm")
        parameters, signer = _rules(changes)
        withdrawals = [change for change in changes if isinstance(change, Withdraw)]
        if signer and _in_place(signer, config):  # asked again after it stopped half-way
            parameters.pop(b"signer")
        elif signer and signer.epoch != config.epoch:
            raise CorralError(
                "reverted", "Its signer was replaced meanwhile. Nothing was changed; look again."
            )
        tx = ""
        for withdrawal in withdrawals:
            tx = await self._withdraw(main, treasury, withdrawal)
        if signer and not config.epoch:
            await self._rekey(keys, wallet, signer, progress)
        if parameters:
            tx = await self._manage(keys, wallet, parameters)
        if signer and config.epoch:  # afterwards: the old key must lose the treasury at once
            await self._rekey(keys, wallet, signer, progress)
        if not withdrawals:  # taking money out never hangs on the main account's fees
            await treasury_setup.trust(main, treasury, self.network)
        for device in changes:
            if isinstance(device, SetDevice) and not (withdrawals and device.allowed):
                listed = await self._set_device(keys, device)
                tx = tx or listed
        return tx

    async def _manage(self, keys: OwnerKeys, wallet: str, parameters: dict[bytes, bytes]) -> str:
        main, ledger = self.account(self.keys(keys).key()), await self._ledger()
        states = (ledger.state(wallet, key) for key in hook.new_entries(parameters))
        new = (await asyncio.gather(*states)).count(None) + hook.new_payees(parameters)
        await treasury_setup.make_room(main, ledger, wallet, new)
        return await main.do(hook.invoke(wallet, "M", parameters))

    async def _rekey(
        self, keys: OwnerKeys, wallet: str, signer: SetSigner, progress: Progress
    ) -> None:
        progress("Giving the agent's identity its key")
        identity = self.account(self.keys(keys).identity(wallet), wallet)
        public = signer.public if isinstance(signer, SetRegularKey) else None
        await rekeying.rekey(
            self.account(self.keys(keys).key()), identity, public, signer.fee_float
        )

    async def _set_device(self, keys: OwnerKeys, device: SetDevice) -> str:
        value = hook.device_key(device.address)[1:]
        if isinstance(device, SetDeviceAccount) and device.allowed:
            value += account_id(device.account)
            if device.fee_float:
                await self.account(self.keys(keys).key()).give(device.account, device.fee_float)
        keeper = self.keys(keys).treasury(0).address
        return await self._manage(keys, keeper, {b"device": value})

    async def _withdraw(self, main: Account, treasury: Account, change: Withdraw) -> str:
        to, tag = payees.payee(self.network, change.to, None, treasury.address)
        if change.asset != XAH.id:
            await treasury_setup.trust(main, treasury, self.network)
        units = change.amount
        if units is None:  # an account may pay a fee out of its reserve
            units = await (await self._ledger()).balance(treasury.address, change.asset)
        return await self._pay(treasury, change.asset, units, to, tag)

    async def _pay(self, payer: Account, asset: str, units: int, to: str, tag: int | None) -> str:
        await self.require_payable(asset, units, to, tag)
        tagged = {} if tag is None else {"DestinationTag": tag}
        payment = {"TransactionType": "Payment", "Destination": to, **tagged}
        return await payer.do(payment | {"Amount": hook.amount(asset, units)})

    async def transfer(self, keys: OwnerKeys, asset: Asset, amount: int, to: str) -> str:
        return await self._pay(self.account(self.keys(keys).key()), asset.id, amount, to, None)

    def _guardian(self, keys: OwnerKeys | DeviceKeys) -> tuple[Account, dict[bytes, bytes]]:
        if isinstance(keys, OwnerKeys):
            return self.account(self.keys(keys).key()), {}
        return self.account(local_key(keys.evm)), {b"by": hook.device_key(keys.evm.address)[1:]}

    async def freeze(
        self, keys: OwnerKeys | DeviceKeys, factory: str, wallets: Sequence[str]
    ) -> None:
        account, by = self._guardian(keys)
        results: list[str | BaseException] = []
        for start in range(0, len(wallets), _PAGE):
            freezes = (account.do(hook.invoke(at, "F", by)) for at in wallets[start:][:_PAGE])
            results += await asyncio.gather(*freezes, return_exceptions=True)
        for result in results:
            if isinstance(result, BaseException):  # only now: one that fails stops no other
                raise result

    async def cancel(self, keys: OwnerKeys | DeviceKeys, wallet: str, payment: Payment) -> None:
        account, by = self._guardian(keys)
        await account.do(hook.invoke(wallet, "C", by | {b"id": bytes.fromhex(payment.id)}))

    async def restrict(
        self, keys: OwnerKeys | DeviceKeys, wallet: str, dropped: Sequence[SetPayee], *, on: bool
    ) -> None:
        account, by = self._guardian(keys)
        edits = hook.list_edits([replace(each, listed=False) for each in dropped], on or None)
        await account.do(hook.invoke(wallet, "N", by | edits))

    async def close(self) -> None:
        for account in self._accounts.values():
            account.close()
        await self.client.close()


def _key(signer: SetSigner) -> bytes:
    return bytes.fromhex(signer.public) if isinstance(signer, SetRegularKey) else hook.NO_KEY


def _in_place(signer: SetSigner, config: Config) -> bool:
    return (config.key, config.epoch) == (_key(signer), signer.epoch + 1)


def _rules(changes: Sequence[Change]) -> tuple[dict[bytes, bytes], SetSigner | None]:
    """The parameters of the one Invoke that changes a treasury's rules, and its new signer."""
    parameters: dict[bytes, bytes] = {}
    limits, raises, listed, on, signer = {}, list[RaiseLimit](), [], None, None
    for change in changes:
        match change:
            case SetLimit():
                limits[hook.meter_key(change.asset)] = change.limit
                raises = [each for each in raises if each.asset != change.asset]
            case RaiseLimit():
                raises.append(change)
            case SetAllowList():
                on = change.on
            case SetPayee():
                listed.append(change)
            case SetFeeBudget():
                limits |= {hook.FEES: change.limit, hook.COUNT: hook.UNASKED}
            case SetSigner():
                parameters |= hook.rotation(change.epoch, _key(change), change.signer)
                signer = change
            case Thaw():
                parameters[b"thaw"] = b"\1"
    return parameters | hook.limit_edits(limits, raises) | hook.list_edits(listed, on), signer
