"""Trying a request on the owner's own node."""

from corral.model.errors import CorralError
from corral.model.simulations import Simulation
from corral.owner.cards import Card
from corral.owner.context import Owner

_PATIENCE = 10


def possible(card: Card) -> bool:
    """A daemon can report anything, and such a card has an obstacle of another kind."""
    return not card.obstacle or card.obstacle.code == "unreachable"


async def simulate(owner: Owner, card: Card) -> Simulation:
    """It signs and sends nothing, and never raises."""
    import asyncio

    try:
        async with asyncio.timeout(_PATIENCE):
            custody = await owner.custody(card.payment.network)
            from corral.ledgers.payees import PayeeCustody

            if not isinstance(custody, PayeeCustody):
                return Simulation(None, why="This ledger has no way to.")
            if not (card.wallet and card.wallet.view):
                return Simulation(None, why="The wallet has not been read yet.")
            return await custody.simulate(card.wallet.address, card.wallet.view.owner, card.payment)
    except (CorralError, TimeoutError):
        return Simulation(None, why="Your node did not answer.")
