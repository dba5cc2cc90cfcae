"""run."""

from argparse import SUPPRESS, Namespace

from corral.cli.terminal import Verbs, note
from corral.protocol.local import agent_home


def _run(args: Namespace) -> int:
    import asyncio
    import logging
    from pathlib import Path

    from corral.agent.daemon import running
    from corral.agent.home import Home
    from corral.cli.lifetime import until_stopped

    async def serve() -> None:
        async with running(Home(Path(agent_home())), args.listen) as daemon:
            if not daemon.admission.authority:
                note("No owner yet. `corral-agent pair` gives the code to enter in Corral.")
            await asyncio.Future()

    logging.basicConfig(format="%(asctime)s %(levelname)s %(message)s")
    logging.getLogger("corral").setLevel(logging.INFO)
    return until_stopped(serve(), watch_input=args.until_input_ends)


def add(verbs: Verbs) -> None:
    verb = verbs.add("run", _run, "run the daemon", "corral-agent run --listen ws://0.0.0.0:7420")
    verb.add_argument(
        "--listen", metavar="ROUTE", help="default: as last time, or else ws://127.0.0.1:7420"
    )
    verb.add_argument("--until-input-ends", action="store_true", help=SUPPRESS)
