"""run, keep."""

from argparse import SUPPRESS, Namespace

from corral.cli.terminal import Verbs, note
from corral.protocol.local import agent_home


def _start_logging() -> None:
    import logging

    logging.basicConfig(format="%(asctime)s %(levelname)s %(message)s")
    logging.getLogger("corral").setLevel(logging.INFO)


def _run(args: Namespace) -> int:
    import os
    from pathlib import Path

    from corral.agent.daemon import running
    from corral.agent.home import Home
    from corral.agent.supervisor.user import Kept
    from corral.cli.lifetime import until_stopped

    async def serve() -> None:
        home, listen = Home(Path(agent_home())), args.listen
        if args.kept:
            os.set_inheritable(int(args.kept[0]), False)
        while True:
            # Each run closes its own copy of the launcher's socket, so the launcher lives on.
            kept = Kept(os.dup(int(args.kept[0])), args.kept[1]) if args.kept else None
            async with running(home, listen, kept=kept, same_user=args.same_user) as daemon:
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
    options = [f"--listen={args.listen}"] if args.listen else []
    keep(Path(agent_home()), args.user, args.harness_user, options)
    return 0


def add(verbs: Verbs) -> None:
    run = verbs.add("run", _run, "run the daemon", "corral-agent run --listen ws://0.0.0.0:7420")
    run.add_argument(
        "--same-user",
        action="store_true",
        help="allow a harness that runs as this user, and so can read the signer",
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
