"""The daemon about itself."""

from typing import TYPE_CHECKING

from corral.agent.skills.registry import Arguments, Skill
from corral.model.spends import State

if TYPE_CHECKING:
    from corral.agent.daemon import Daemon


async def status(daemon: "Daemon", _: Arguments) -> object:
    """This agent's name, wallets and workspace, the public key with which others can share files
    with it, and how many spends wait for the owner.
    """
    age_key = str((await daemon.skills.shelf.identity()).to_public())
    info, records = daemon.info(), daemon.journal.open.values()
    return {
        "name": daemon.name or None,
        "version": info.version,
        "paired": bool(daemon.admission.authority),
        "signer": info.signer,
        "age_key": age_key,
        "home": info.home,
        "workspace": info.workspace,
        "wallets": {name: wallet.address for name, wallet in daemon.spending.wallets.items()},
        "pending": sum(record.spend.state is State.PENDING for record in records),
    }


async def skills(daemon: "Daemon", _: Arguments) -> object:
    """Every skill, with the schema of its arguments and whether it can spend."""
    return await daemon.skills.listed()


SKILLS = [
    Skill("meta.status", Arguments, status, read_only=True),
    Skill("meta.skills", Arguments, skills, read_only=True),
]
