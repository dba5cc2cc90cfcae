"""Processes that the benchmark steers: a JSON line names a method, and one answers it."""

import asyncio
import json
import os
import sys
from contextlib import asynccontextmanager

from measuring import HERE

_LONGEST_CALL = 900  # seconds


async def serve(target):
    """Until standard input ends."""
    while line := await asyncio.to_thread(sys.stdin.readline):
        method, *arguments = json.loads(line)
        print(json.dumps(await getattr(target, method)(*arguments)), flush=True)


class Steered:
    def __init__(self, process):
        self.pid = process.pid
        self._process = process

    async def __call__(self, method, *arguments):
        self._process.stdin.write(json.dumps([method, *arguments]).encode() + b"\n")
        answer = await asyncio.wait_for(self._process.stdout.readline(), _LONGEST_CALL)
        assert answer, f"it ended during {method}"
        return json.loads(answer)

    async def end(self):
        self._process.stdin.close()
        assert await self._process.wait() == 0


@asynccontextmanager
async def steering(script, *arguments, env=None):
    process = await asyncio.create_subprocess_exec(
        *(sys.executable, HERE / script, *map(str, arguments)),
        env=os.environ | (env or {}),
        stdin=asyncio.subprocess.PIPE,
        stdout=asyncio.subprocess.PIPE,
    )
    try:
        yield Steered(process)
    finally:
        if process.returncode is None:
            process.kill()
        await process.wait()
