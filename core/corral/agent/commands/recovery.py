"""The pulse, moving, coming back, and standing by as a starter."""

from typing import TYPE_CHECKING

from corral.agent.commands.handler import Handlers
from corral.agent.reconciling import reconcile
from corral.protocol.recovery import (
    Beat,
    CheckSigner,
    Pause,
    Reconcile,
    Resume,
    ReturnFloat,
    SetPulse,
    ShowRecipient,
    StandBy,
    StandDown,
)

if TYPE_CHECKING:
    from corral.agent.daemon import Daemon


async def _set_pulse(daemon: "Daemon", command: SetPulse) -> None:
    daemon.pulse.set_rhythm(command.rhythm)


async def _beat(daemon: "Daemon", _: Beat) -> str:
    return await daemon.pulse.beat()


async def _pause(daemon: "Daemon", _: Pause) -> None:
    await daemon.pulse.pause()


async def _return_float(daemon: "Daemon", _: ReturnFloat) -> list[str]:
    return await daemon.pulse.return_floats()


async def _check_signer(daemon: "Daemon", _: CheckSigner) -> None:
    daemon.pulse.look()


async def _resume(daemon: "Daemon", _: Resume) -> None:
    daemon.pulse.resume()


async def _show_recipient(daemon: "Daemon", _: ShowRecipient) -> str:
    return (await daemon.pulse.standby.fetcher()).recipient


async def _stand_by(daemon: "Daemon", command: StandBy) -> None:
    await daemon.pulse.standby.stand_by(command)


async def _stand_down(daemon: "Daemon", _: StandDown) -> None:
    await daemon.pulse.standby.stand_down()


HANDLERS: Handlers = {
    SetPulse: _set_pulse,
    Beat: _beat,
    CheckSigner: _check_signer,
    Pause: _pause,
    Resume: _resume,
    ReturnFloat: _return_float,
    Reconcile: reconcile,
    ShowRecipient: _show_recipient,
    StandBy: _stand_by,
    StandDown: _stand_down,
}
