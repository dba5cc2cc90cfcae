"""What the harness can ask for. Nothing here can approve or loosen."""

from corral.agent.skills import contracts, meta, wallet, web

BUILT_IN = [*wallet.SKILLS, *contracts.SKILLS, *web.SKILLS, *meta.SKILLS]
