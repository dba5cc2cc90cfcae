"""The way to the ledger adapters, whose libraries take most of a second to import."""

from pathlib import Path

from corral.keys.evm import EvmKey
from corral.ledgers.interface import Custody, Treasury
from corral.model.networks import LEZ, XAHAU, Network
from corral.tasks import imported


async def load(*, signing: bool = True, ledger: str = "evm") -> None:
    modules = [f"corral.ledgers.{ledger}.custody", f"corral.ledgers.{ledger}.treasury"]
    for module in [*modules, "corral.keys.eth"] if signing else modules:
        await imported(module)


async def open_treasury(network: Network, wallet: str, signer: EvmKey, home: Path) -> Treasury:
    await load(ledger=network.ledger)
    if network.ledger == XAHAU:
        from corral.ledgers.xahau.treasury import XahauTreasury

        return XahauTreasury(network, wallet, signer, home)
    if network.ledger == LEZ:
        from corral.ledgers.lez.treasury import LezTreasury

        return LezTreasury(network, wallet, signer, home)
    from corral.ledgers.evm.treasury import EvmTreasury

    return EvmTreasury(network, wallet, signer, home)


async def open_custody(network: Network, owner: str, home: Path) -> Custody:
    await load(signing=False, ledger=network.ledger)
    if network.ledger == XAHAU:
        from corral.ledgers.xahau.custody import XahauCustody

        return XahauCustody(network, home)
    from corral.ledgers.evm.custody import EvmCustody

    return EvmCustody(network, owner, home)


async def chain_id(node: str, ledger: str = "evm") -> int:
    """Which chain a node serves."""
    await load(signing=False, ledger=ledger)
    if ledger == XAHAU:
        from corral.ledgers.xahau.rpc import ask_network_id

        return await ask_network_id(node)
    if ledger == LEZ:
        from corral.ledgers.lez.sequencer import last_block

        await last_block(node)
        return 0
    from corral.ledgers.evm.rpc import ask_chain_id

    return await ask_chain_id(node)
