"""What the harness can ask for. Nothing here can approve or loosen."""

from corral.agent.skills import (
    clusters,
    contracts,
    journal,
    mail,
    messages,
    meta,
    remarks,
    storage,
    wallet,
    web,
    work,
)

BUILT_IN = [
    *wallet.SKILLS,
    *contracts.SKILLS,
    *web.SKILLS,
    *storage.SKILLS,
    *messages.SKILLS,
    *mail.SKILLS,
    *work.SKILLS,
    *journal.SKILLS,
    *remarks.SKILLS,
    *clusters.SKILLS,
    *meta.SKILLS,
]
