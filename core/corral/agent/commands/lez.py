"""The owner's commands to a shielded account on LEZ."""

from typing import TYPE_CHECKING, cast

from corral.agent.commands.handler import Handlers
from corral.agent.reconciling import reconcile
from corral.model.errors import CorralError
from corral.model.networks import LEZ
from corral.protocol.lez import (
    ChangeLez,
    LezCommand,
    LezReport,
    OpenLez,
    ShowLez,
    StopLez,
    WithdrawLez,
)
from corral.protocol.messages import Authority
from corral.protocol.recovery import Reconcile

if TYPE_CHECKING:
    from corral.agent.daemon import Daemon
    from corral.ledgers.lez.treasury import LezTreasury


async def _obey(daemon: "Daemon", command: LezCommand) -> LezReport:
    network = command.network
    if command.authority is Authority.DEVICE:  # which has no say in what sequencer is used
        network = daemon.spending.wallet(network.name).network
    treasury = await daemon.spending.treasury(network)
    if treasury.network.ledger != LEZ:
        raise CorralError("not_lez", "That is not a LEZ network.")
    report = await cast("LezTreasury", treasury).obey(command)
    if isinstance(command, OpenLez) and not report.fault:  # some that wait may have been paid
        await reconcile(daemon, Reconcile((), {}, {}), network.name)
    return report


HANDLERS: Handlers = dict.fromkeys((OpenLez, ChangeLez, WithdrawLez, ShowLez, StopLez), _obey)
