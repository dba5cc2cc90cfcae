"""While the window is open."""

from corral.owner.context import Owner


async def watch(owner: Owner) -> None:
    pass
