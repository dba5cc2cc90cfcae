"""Evernode: HotPocket instances, leased by the hour for EVR on Xahau.

A daemon imports parts of this package, so the owner's side of it is loaded on first use.
"""

from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from corral.hosts.leasing import LeasedHost, Market, Tenant


def open_market(tenant: "Tenant") -> "Market":
    from corral.hosts.evernode.market import EvernodeMarket

    return EvernodeMarket(tenant)


def open_host(address: str, tenant: "Tenant") -> "LeasedHost":
    from corral.hosts.evernode.host import EvernodeHost

    return EvernodeHost(address, tenant)
