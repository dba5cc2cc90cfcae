"""A sandbox whose agents also have treasuries on Xahau. Run as a program, it serves one."""

import asyncio
import json
import signal
import subprocess
import sys
from contextlib import contextmanager
from pathlib import Path

from corral.sandbox import world


@contextmanager
def running_with_xahau(folder, chain):
    """Gives what the sandbox says of itself once it is ready."""
    command = [sys.executable, __file__, folder, chain.url]
    with subprocess.Popen(command, stdout=subprocess.PIPE) as process:
        try:
            yield json.loads(process.stdout.readline())
        finally:
            process.terminate()


async def _serve(folder, evm_rpc):
    stop = asyncio.Event()
    asyncio.get_running_loop().add_signal_handler(signal.SIGTERM, stop.set)
    async with world.running(Path(folder), world.agent_names(3), evm_rpc, xahau=True) as running:
        print(json.dumps(running.to_json()), flush=True)
        await stop.wait()


if __name__ == "__main__":
    asyncio.run(_serve(*sys.argv[1:]))
