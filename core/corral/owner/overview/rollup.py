"""What the whole fleet has paid or is paying, without reading its history."""

from collections import Counter

from corral.model.spends import IN_FLIGHT
from corral.owner.context import Owner


def spent(owner: Owner, since: float) -> dict[tuple[str, str], int]:
    """By network and asset id. Settled spends count from the start of the hour of `since`."""
    store, totals = owner.store, Counter[tuple[str, str]]()
    for network in store.networks().values():
        for asset in network.assets:
            totals[network.name, asset.id] = store.spent_since(network.name, asset.id, since).units
    for request in store.unsettled():
        if request.state in IN_FLIGHT:
            payment = request.reported.payment
            totals[payment.network, payment.asset] += payment.amount
    return +totals
