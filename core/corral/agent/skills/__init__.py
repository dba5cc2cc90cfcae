"""What the harness can ask for. Nothing here can approve or loosen."""

from corral.agent.skills import contracts, journal, messages, meta, storage, wallet, web

BUILT_IN = [
    *wallet.SKILLS,
    *contracts.SKILLS,
    *web.SKILLS,
    *storage.SKILLS,
    *messages.SKILLS,
    *journal.SKILLS,
    *meta.SKILLS,
]
