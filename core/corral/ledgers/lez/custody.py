"""The owner's side of a shielded account. Nobody else can see one, so it all goes by its daemon."""

import asyncio
import hashlib
import secrets
from collections.abc import Awaitable, Callable, Sequence

from msgspec.structs import replace

from corral.keys.device import DeviceKeys
from corral.keys.owner import OwnerKeys
from corral.ledgers.interface import Found, Progress, Standing
from corral.ledgers.lez.book import approval_text
from corral.ledgers.lez.program import PROGRAM_VARIABLE
from corral.model.addresses import is_lez
from corral.model.amounts import Asset
from corral.model.changes import (
    Change,
    RaiseLimit,
    SetDevice,
    SetFeeBudget,
    SetLimit,
    SetSigner,
    Thaw,
    Withdraw,
)
from corral.model.errors import CorralError
from corral.model.limits import WalletView
from corral.model.networks import LEZ_COIN, Network, no_lez_account
from corral.model.spends import Approval, Payment
from corral.protocol.lez import (
    ChangeLez,
    LezCommand,
    LezReport,
    OpenLez,
    ShowLez,
    StopLez,
    WithdrawLez,
)

# Reaches the daemon of an account, which is named by its address or by its agent's id.
Ask = Callable[[str, LezCommand, OwnerKeys | None], Awaitable[LezReport]]
FAULTS = {
    "lez_no_program": "LEZ's `wallet` program is not on the agent's machine. Put it on the "
    f"daemon's PATH, or name it in {PROGRAM_VARIABLE}.",
    "lez_failed": "LEZ's `wallet` program fails on the agent's machine. Check that it can reach "
    "the sequencer; the daemon's log says more.",
    "lez_other_version": "LEZ's `wallet` program on the agent's machine is of another version "
    "than the sequencer or Corral knows. Install the sequencer's version.",
    "lez_no_keys": "Its daemon has yet to be given the LEZ account's keys. Unlock Corral and "
    "look at the wallet again.",
    "lez_withdrawing": "Another withdrawal is still being proved. Wait for it to end.",
    "lez_funds": "The account holds too little beside what is on its way. Nothing was moved.",
    "lez_stale": "The account's signer was changed meanwhile. Look again.",
    "wallet_differs": "Its daemon holds another LEZ account than your 24 words give.",
}


def fault(code: str) -> CorralError:
    code = code if code in FAULTS else "lez_failed"
    return CorralError(code, FAULTS[code])


def phrase(keys: OwnerKeys, agent_id: str) -> str:
    """The account's own 24 words, which LEZ's `wallet restore-keys` takes."""
    from mnemonic import Mnemonic

    return Mnemonic("english").to_mnemonic(keys.derive("lez", agent_id))


class LezCustody:
    """Each account is its own `factory`, so that one silent daemon hides no other's."""

    def __init__(self, network: Network, ask: Ask) -> None:
        network.require_safe()
        self.network = network
        self._ask = ask

    async def views(self, factory: str, wallets: Sequence[str]) -> list[WalletView | None]:
        reports = [await self._ask(each, ShowLez(self.network), None) for each in wallets]
        if code := next((each.fault for each in reports if each.fault), None):
            raise fault(code)
        return [each.view if LEZ_COIN.id in each.view.holdings else None for each in reports]

    async def standing(self, wallet: str, payments: Sequence[Payment]) -> Standing:
        report = await self._ask(wallet, ShowLez(self.network, tuple(payments)), None)
        if len(report.entries) != len(payments):
            raise CorralError("bad_message", "The daemon answered for other payments.")
        view = report.view
        return Standing(report.entries, view.era, view.block, view.time, report.underway)

    agreed_standing = standing

    async def balance(self, address: str, asset: Asset | None = None) -> int:
        (view,) = await self.views(address, [address]) if address else [None]
        return (view and view.holdings[LEZ_COIN.id].balance) or 0

    async def creation_cost(self, *, first: bool) -> int:
        return 0

    async def token(self, address: str) -> Asset:
        raise CorralError("not_a_token", "On LEZ, Corral holds only the native token.")

    def approve(
        self, keys: OwnerKeys, wallet: str, payment: Payment, deadline: int, era: int
    ) -> Approval:
        text = approval_text(wallet, payment, deadline, era)
        digest = hashlib.sha256(text).hexdigest()
        return Approval(deadline, era, f"0x{keys.sign(text).hex()}", f"0x{digest}")

    def opening(self, keys: OwnerKeys, name: str) -> OpenLez:
        return OpenLez(self.network, phrase(keys, name), keys.authority_public)

    async def create(
        self, keys: OwnerKeys, name: str, changes: Sequence[Change], progress: Progress
    ) -> Found:
        progress("The agent's wallet program is reading the ledger, which can take a while")
        while True:
            report = await self._ask(name, self.opening(keys, name), keys)
            if report.fault:
                raise fault(report.fault)
            if report.address and report.view.holdings[LEZ_COIN.id].balance is not None:
                break
            await asyncio.sleep(self.network.block_seconds / 8)
        if not is_lez(report.address):
            raise fault("wallet_differs")
        if not report.view.epoch:
            await self.change(keys, name, changes, progress)
        return Found(report.address, report.address, b"")

    async def write_record(self, keys: OwnerKeys, wallet: Found) -> None:
        """LEZ has no place for one. The agent's other wallet leads to it, and it to the phrase."""

    async def discover(self, keys: OwnerKeys) -> list[Found]:
        raise CorralError(
            "lez_unlisted",
            "LEZ lists no wallets. Find the agent on its other network, then create its wallet "
            f"on {self.network.label} again: that gives the same account, with its funds.",
        )

    async def change(
        self, keys: OwnerKeys, wallet: str, changes: Sequence[Change], progress: Progress
    ) -> str:
        command = ChangeLez(self.network)
        for change in changes:
            match change:
                case SetLimit():
                    command = replace(command, limit=change.limit)
                case RaiseLimit():
                    command = replace(command, lift=change)
                case SetSigner():
                    command = replace(command, signer=(change.signer, change.epoch))
                case Thaw():
                    command = replace(command, thaw=True)
                case Withdraw() if len(changes) == 1:
                    return await self._withdraw(keys, wallet, change, progress)
                case SetFeeBudget() | SetDevice():
                    pass  # there are no fees, and a daemon knows its owner's devices
                case _:
                    raise CorralError("not_on_lez", "A LEZ account cannot do that.")
        if command != ChangeLez(self.network):
            await self._ask(wallet, command, keys)
        return ""

    async def _withdraw(
        self, keys: OwnerKeys, wallet: str, change: Withdraw, progress: Progress
    ) -> str:
        if not is_lez(change.to):
            raise CorralError(
                "lez_no_account",
                "Corral keeps no account of yours on LEZ. Withdraw what it holds there to an "
                "address of your choice first.",
            )
        command = WithdrawLez(self.network, secrets.token_hex(32), change.to, change.amount)
        while True:
            try:
                state = (await self._ask(wallet, command, keys)).withdrawal
            except CorralError as error:
                if error.code in FAULTS:
                    raise
                after = "A withdrawal that it has taken on goes on: check the balance first."
                raise CorralError(error.code, f"{error.message} {after}", error.detail) from None
            if not state or state.id != command.id:
                raise fault("lez_withdrawing")
            said = state.problem.text if state.problem else "Waiting for a block."
            if state.paid:
                return state.tx or "(its hash was lost in a restart)"
            if state.over:
                raise CorralError("not_withdrawn", said if state.problem else "It was called off.")
            progress(said.removesuffix("."))
            await asyncio.sleep(self.network.block_seconds / 4)

    async def transfer(self, keys: OwnerKeys, asset: Asset, amount: int, to: str) -> str:
        raise no_lez_account()

    async def knows_device(self, factory: str, device: str) -> bool:
        return True

    async def freeze(
        self, keys: OwnerKeys | DeviceKeys, factory: str, wallets: Sequence[str]
    ) -> None:
        for wallet in wallets:
            await self._ask(wallet, StopLez(self.network), None)

    async def cancel(self, keys: OwnerKeys | DeviceKeys, wallet: str, payment: Payment) -> None:
        await self._ask(wallet, StopLez(self.network, payment), None)

    async def close(self) -> None:
        """It holds nothing open."""
