"""starter."""

from argparse import Namespace
from contextlib import closing
from pathlib import Path

from corral.cli.terminal import Result, Verbs, fields
from corral.protocol.local import agent_home


def _starter(_args: Namespace) -> Result:
    from corral.agent.home import Home
    from corral.agent.journal import Journal
    from corral.agent.starter.standby import orders

    home = Home(Path(agent_home()))
    home.prepare()
    journal = Journal(home.state)
    with closing(journal.database):
        order = orders(journal)
    if not order:
        text = "This daemon is no starter. An owner makes a fresh one so with `corral starter add`."
        return Result({"agent": None}, text)
    value = {
        "agent": order.name,
        "network": order.wallet.network.name,
        "wallet": order.wallet.address,
        "bounty_to": order.bounty_to,
    }
    labels = "Stands by for", "Network", "Wallet", "Bounty to"
    return Result(value, fields(zip(labels, value.values(), strict=True)))


def add(verbs: Verbs) -> None:
    summary = "say which agent this daemon stands by to restart"
    verbs.add("starter", _starter, summary, "corral-agent starter")
