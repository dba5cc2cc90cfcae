"""The sandbox's daemons, each a process of its own."""

import asyncio
import os
import subprocess
import sys
from pathlib import Path

from corral.model.errors import CorralError
from corral.sdk import Agent

_START_TIMEOUT = 120


class DaemonProcess:
    def __init__(self, name: str, home: Path, listen: str | None = "ws://127.0.0.1:0") -> None:
        """Without `listen`, it has only its Unix socket."""
        self.name = name
        self.home = home
        self.env = {"CORRAL_AGENT_HOME": str(home)}
        self.log = home.with_name(f"{home.name}.log")
        home.parent.mkdir(parents=True, exist_ok=True)
        self.start(*(("--listen", listen) if listen else ()))

    def start(self, *options: str) -> None:
        # The sandbox holds play money, so its harnesses need no user of their own.
        options = "--until-input-ends", "--same-user", *options
        command = [sys.executable, "-m", "corral.cli.agent", "run", *options]
        with self.log.open("ab") as log:
            # Its input ends when the sandbox does, however that dies, so none is left behind.
            self.process = subprocess.Popen(
                command,
                env=os.environ | self.env,
                stdin=subprocess.PIPE,
                stdout=log,
                stderr=log,
                start_new_session=True,
            )

    async def ready(self) -> None:
        async with asyncio.timeout(_START_TIMEOUT):
            while self.process.poll() is None:
                try:
                    with Agent(self.home) as agent:
                        await asyncio.to_thread(agent.status)
                        return
                except CorralError:
                    await asyncio.sleep(0.02)
        raise CorralError("daemon_failed", f"The daemon of {self.name} stopped. See {self.log}.")

    async def stop(self) -> None:
        self.process.terminate()
        try:
            await asyncio.to_thread(self.process.wait, 10)
        except subprocess.TimeoutExpired:
            self.process.kill()
            await asyncio.to_thread(self.process.wait)
        if self.process.stdin:
            self.process.stdin.close()
