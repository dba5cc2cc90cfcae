"""demo, sandbox."""

import json
import sys
from argparse import SUPPRESS, Namespace
from collections.abc import Callable
from pathlib import Path

from corral.cli.terminal import UsageError, Verbs, note, progress
from corral.model.errors import CorralError

_MAX_AGENTS = 200


def _refuse_windows() -> None:
    if sys.platform == "win32":
        raise CorralError(
            "not_on_windows",
            "The demo and the sandbox run agents on this computer, and agents do not run on "
            "Windows. Install Corral in WSL to try them.",
        )


def _up(args: Namespace) -> int:
    _refuse_windows()
    import asyncio

    from corral.cli.lifetime import until_stopped
    from corral.sandbox import script, world

    if not 0 <= args.agents <= _MAX_AGENTS:
        raise UsageError(f"--agents takes 0 to {_MAX_AGENTS}: each is a process of its own.")
    names = script.CAST if args.demo else world.agent_names(args.agents)

    async def serve() -> None:
        folder = Path(args.folder)
        async with world.running(
            folder, names, args.evm_rpc, progress, demo=args.demo, xahau=args.xahau
        ) as running:
            if args.mail:
                from corral.sandbox import mail

                await mail.add_to(running, progress)
            print(json.dumps(running.to_json()), flush=True)
            if args.demo:
                from corral.sandbox import demo

                await demo.play(running)
            await asyncio.Future()

    return until_stopped(serve(), watch_input=args.demo)


def _xahau(args: Namespace) -> int:
    _refuse_windows()
    import asyncio

    from corral.cli.lifetime import until_stopped
    from corral.sandbox.xahau.server import serving

    if not 0 <= args.port <= 65535:
        raise UsageError("--port takes 1 to 65535, or 0 for any free port.")

    async def serve() -> None:
        async with serving(args.port) as node:
            words = f"A stand-in for Xahau answers at {node.url}. Ctrl+C stops it."
            print(json.dumps({"xahau_rpc": node.url}) if args.json else words, flush=True)
            await asyncio.Future()

    return until_stopped(serve())


def add_demo(verbs: Verbs, open_window: Callable[[Path, str | None], int]) -> None:
    def demo(_args: Namespace) -> int:
        import subprocess
        import tempfile

        _refuse_windows()
        note("Starting a sandbox with play money…")
        with tempfile.TemporaryDirectory(prefix="corral-demo-") as folder:
            # Its own process, so that the chain never holds up the window. It ends with its input.
            up = [
                sys.executable,
                "-m",
                "corral_desktop",
                "sandbox",
                "up",
                folder,
                "--json",
                "--demo",
            ]
            with subprocess.Popen(up, stdin=subprocess.PIPE, stdout=subprocess.PIPE) as sandbox:
                assert sandbox.stdout
                ready = json.loads(sandbox.stdout.readline() or "{}")
                if "env" not in ready:
                    cause = ready.get("error", {}).get("message", "It was stopped.")
                    raise CorralError("demo_failed", f"The demo could not start. {cause}")
                passphrase = Path(ready["env"]["CORRAL_PASSPHRASE_FILE"]).read_text("utf-8")
                return open_window(Path(ready["env"]["CORRAL_HOME"]), passphrase)

    verbs.add("demo", demo, "open the window on scripted agents with play money", "corral demo")


def add(verbs: Verbs) -> None:
    sandbox = verbs.group("sandbox", "run a play world without a window, for scripts and tests")
    verb = sandbox.add(
        "up",
        _up,
        "run a chain and funded agents until stopped, and print how to act as each",
        "corral sandbox up play --agents 2",
        "corral sandbox up play --evm-rpc http://127.0.0.1:8545",
    )
    verb.add_argument(
        "folder", metavar="DIR", help="where the owner and the agents keep their data"
    )
    verb.add_argument("--agents", type=int, default=1, metavar="N", help="default: 1")
    verb.add_argument("--evm-rpc", metavar="URL", help="a development chain, such as anvil")
    about = "also mail: agents are NAME.corral.eth, and vote from a script"
    verb.add_argument("--mail", action="store_true", help=about)
    verb.add_argument("--xahau", action="store_true", help="also a Xahau treasury for each agent")
    verb.add_argument("--demo", action="store_true", help=SUPPRESS)
    verb = sandbox.add(
        "xahau",
        _xahau,
        "run a stand-in Xahau node until stopped; it closes a ledger on each ledger_accept",
        "corral sandbox xahau --port 5005",
    )
    verb.add_argument("--port", type=int, required=True, metavar="N", help="0: any free port")
