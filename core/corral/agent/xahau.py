"""The agent's identity on each Xahau network that it has a treasury on."""

from typing import TYPE_CHECKING, cast

from corral.keys.evm import EvmKey
from corral.ledgers import loader
from corral.model.errors import CorralError
from corral.model.networks import XAHAU
from corral.protocol.messages import WalletSetup
from corral.protocol.xahau import RegularKey, claim

if TYPE_CHECKING:
    from corral.agent.daemon import Daemon
    from corral.ledgers.xahau.account import Account
    from corral.ledgers.xahau.treasury import XahauTreasury


class XahauAccounts:
    def __init__(self, daemon: "Daemon") -> None:
        self._daemon = daemon

    def wallets(self) -> list[WalletSetup]:
        wallets = self._daemon.spending.wallets.values()
        return [wallet for wallet in wallets if wallet.network.ledger == XAHAU]

    async def identity(self, network: str | None = None) -> "Account":
        """On that network, or else the first. Ask each time: new nodes bring a new object."""
        spending = self._daemon.spending
        wallet = spending.wallet(network) if network else next(iter(self.wallets()), None)
        if not wallet or wallet.network.ledger != XAHAU:
            raise CorralError(
                "no_xahau_wallet",
                "That needs a wallet on a Xahau network. The owner creates one with "
                "`corral wallet create --network xahau-testnet`.",
            )
        payer = await spending.payer(wallet.network.name)
        return await cast("XahauTreasury", payer.treasury).identity()

    async def regular_key(self) -> RegularKey:
        await loader.load(ledger=XAHAU)
        from corral.keys.xahau import local_key

        signer = EvmKey(self._daemon.identity.signer_secret)
        public = local_key(signer).public
        return RegularKey(public, signer.sign_sha256(claim(public)))

    async def close(self) -> None:
        """Nothing of its own is open: each identity closes with its treasury."""
