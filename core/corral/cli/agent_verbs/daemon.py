"""run, keep."""

import re
from argparse import SUPPRESS, ArgumentTypeError, Namespace
from collections.abc import Callable
from contextlib import AbstractAsyncContextManager, nullcontext
from typing import TYPE_CHECKING

from corral.cli.terminal import UsageError, Verbs, note
from corral.protocol.local import agent_home

if TYPE_CHECKING:
    from corral.agent.daemon import Daemon
    from corral.agent.home import Home

_PASSED_ON = "listen", "owner", "dstack", "page"


def _start_logging() -> None:
    import logging

    logging.basicConfig(format="%(asctime)s %(levelname)s %(message)s")
    logging.getLogger("corral").setLevel(logging.INFO)


def _public_key(text: str) -> str:
    if not re.fullmatch("[0-9a-f]{64}", text := text.strip().lower()):
        raise ArgumentTypeError("an owner's public key is 64 hex digits")
    return text


async def _page(
    home: "Home", args: Namespace
) -> "Callable[[Daemon], AbstractAsyncContextManager[None]]":
    """In an enclave, this takes the daemon's keys from there."""
    if not (args.dstack or args.page):
        return lambda _daemon: nullcontext()
    if not (args.dstack and args.page and args.owner and args.listen):
        raise UsageError("--dstack and --page go together, and need --owner and --listen.")
    from corral.agent.starter import enclave, page
    from corral.channel.websocket import split_route

    channel, public = split_route(args.listen), split_route(args.page)
    if not (channel.port and (port := public.port)):
        raise UsageError("Name a port in --listen and in --page.")
    evidence = await enclave.enter(home, args.dstack, channel.port)
    return lambda daemon: page.serving(daemon, evidence, public.hostname or "", port)


def _run(args: Namespace) -> int:
    import os
    from pathlib import Path

    from corral.agent.consigning import consign
    from corral.agent.daemon import running
    from corral.agent.home import Home
    from corral.agent.supervisor.user import Kept
    from corral.cli.lifetime import until_stopped

    async def serve() -> None:
        home, listen = Home(Path(agent_home())), args.listen
        fence = Path(args.fence).resolve() if args.fence else None
        if fence and not (fence.parent != fence and home.path.resolve().is_relative_to(fence)):
            raise UsageError("--fence takes the daemon's home, or a folder above it other than /.")
        if args.kept:
            os.set_inheritable(int(args.kept[0]), False)
        page = await _page(home, args)
        if args.owner:
            print(consign(home, bytes.fromhex(args.owner)), flush=True)
        while True:
            # Each run closes its own copy of the launcher's socket, so the launcher lives on.
            kept = Kept(os.dup(int(args.kept[0])), args.kept[1]) if args.kept else None
            async with (
                running(home, listen, kept=kept, same_user=args.same_user, fence=fence) as daemon,
                page(daemon),
            ):
                if not daemon.admission.authority:
                    note("No owner yet. `corral-agent pair` gives the code to enter in Corral.")
                await daemon.restart.wait()
            listen = None  # the very port that it had

    _start_logging()
    return until_stopped(serve(), watch_input=args.until_input_ends)


def _keep(args: Namespace) -> int:
    from pathlib import Path

    from corral.agent.supervisor.keeper import keep

    _start_logging()
    options = [f"--{name}={value}" for name in _PASSED_ON if (value := getattr(args, name))]
    keep(Path(agent_home()), args.user, args.harness_user, options)
    return 0


def add(verbs: Verbs) -> None:
    run = verbs.add("run", _run, "run the daemon", "corral-agent run --listen ws://0.0.0.0:7420")
    run.add_argument(
        "--same-user",
        action="store_true",
        help="allow a harness that runs as this user, and so can read the signer",
    )
    run.add_argument(
        "--fence",
        metavar="FOLDER",
        help="on Linux 6.2 or later, keep a harness that runs as this user out of this folder",
    )
    run.add_argument("--until-input-ends", action="store_true", help=SUPPRESS)
    run.add_argument("--kept", nargs=2, help=SUPPRESS)
    keep = verbs.add(
        "keep",
        _keep,
        "as root, keep the daemon running as one user and its harness as another",
        "corral-agent keep --user corral --harness-user corral-harness",
    )
    keep.add_argument("--user", required=True, help="the daemon's user")
    keep.add_argument("--harness-user", required=True, metavar="USER", help="the harness's user")
    for verb in (run, keep):
        verb.add_argument(
            "--listen",
            metavar="ROUTE",
            help="also take owners at this route, or `none`; default: as last time, at first none",
        )
        verb.add_argument(
            "--owner",
            type=_public_key,
            metavar="KEY",
            help="admit only the owner with this public key, who then needs no secret code",
        )
        verb.add_argument(
            "--dstack", metavar="SOCKET", help="as a starter, take its keys from this guest agent"
        )
        verb.add_argument("--page", metavar="URL", help="with --dstack, where anyone presses Start")
