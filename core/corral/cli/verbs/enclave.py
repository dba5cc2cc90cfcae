"""starter compose, starter attest, and starter add --enclave."""

from argparse import Namespace
from typing import TYPE_CHECKING

from corral.cli import session
from corral.cli.terminal import Parser, Result, Verbs, fields, note
from corral.owner.context import Owner

if TYPE_CHECKING:
    from corral.owner.recovery.enclave import Enclave


def _account(found: "Enclave") -> str:
    from corral.owner.recovery import enclave

    facts = fields(found.facts.items())
    return "\n\n".join([facts, enclave.CHECKED, enclave.UNCHECKED, enclave.CAVEAT])


async def examined(owner: Owner, args: Namespace) -> "Enclave | None":
    """The starter that --enclave names, shown before the owner is asked to trust it."""
    from corral.owner.recovery import enclave

    if not args.enclave:
        return None
    found = await enclave.examine(owner, args.enclave, args.enclave_image)
    note(_account(found))
    return found


async def _compose(owner: Owner, args: Namespace) -> Result:
    from corral.owner.recovery import enclave

    await session.for_tightening(owner)
    text = enclave.compose_file(owner, args.image)
    if not args.json:
        note(f"{enclave.NEXT} {enclave.CAVEAT}")
    return Result({"compose": text}, text.rstrip())


async def _attest(owner: Owner, args: Namespace) -> Result:
    from msgspec.structs import asdict

    from corral.owner.recovery import enclave

    agent = session.named(owner, args.agent)
    await session.for_tightening(owner)
    found = await enclave.of_agent(owner, agent.id)
    value = asdict(found.binding) | asdict(found.evidence) | {"page": found.page}
    return Result(value | {"signature_checked": False}, _account(found))


def add(group: Verbs, add_starter: Parser) -> None:
    summary = "print the compose file of a starter for a dstack enclave"
    example = "corral starter compose --image IMAGE@sha256:… >docker-compose.yaml"
    compose = group.add("compose", session.with_owner(_compose), summary, example)
    compose.add_argument("--image", default="", help="yours, pinned by its digest")
    summary = "show how an enclave binds its starter's key to the compose file"
    attest = group.add(
        "attest", session.with_owner(_attest), summary, "corral starter attest scout"
    )
    attest.add_argument("agent", metavar="AGENT")
    add_starter.add_argument(
        "--enclave", default="", metavar="URL", help="the page of a starter that runs on dstack"
    )
    add_starter.add_argument(
        "--image", dest="enclave_image", default="", help="the image that this enclave must run"
    )
