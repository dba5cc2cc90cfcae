"""What else has to follow an agent to its new daemon. A feature adds its step to `FURTHER`."""

from collections.abc import Awaitable, Callable

from corral.model.addresses import is_lez
from corral.model.changes import SetSigner
from corral.model.networks import XAHAU
from corral.owner import checking, fleet_record, lez, wallets
from corral.owner.context import Owner
from corral.owner.mail import watch as mail_watch
from corral.owner.memory import restore as memory_restore
from corral.owner.xahau import accounts, remarks_recovery
from corral.protocol.recovery import SetPulse


async def _other_wallets(owner: Owner, agent_id: str) -> None:
    agent = owner.agent(agent_id)
    for wallet in agent.wallets:
        if is_lez(wallet.address):
            continue
        view = await checking.current_view(owner, agent_id, wallet.network)
        if wallet != agent.pulse_wallet and view.signer != agent.info.signer:
            change = SetSigner(
                agent.info.signer, owner.network(wallet.network).fee_float, view.epoch
            )
            await wallets.change(owner, agent_id, wallet.network, [change])
        elif owner.network(wallet.network).ledger == XAHAU:
            await accounts.finish_rekey(owner, agent_id, wallet, view)


async def _settings(owner: Owner, agent_id: str) -> None:
    """The checkpoint may be older than a new pace, or than the end of a starter's trust."""
    agent, connection = owner.agent(agent_id), await owner.links.get(agent_id)
    await owner.links.bring_up_to_date(agent_id, connection)
    await connection.call(SetPulse(agent.rhythm), owner.keys.need_owner())
    await memory_restore.share_with(
        owner, agent_id, [agent.starter.recipient] if agent.starter else []
    )


# In order, once the agent is its new daemon and before that is released. Each may be repeated.
FURTHER: list[Callable[[Owner, str], Awaitable[None]]] = [
    fleet_record.write,
    _other_wallets,
    lez.follow_recovery,
    remarks_recovery.mend,
    _settings,
    mail_watch.follow_recovery,
]
