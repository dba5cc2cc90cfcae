"""Anvil, mining by the clock, behind two nodes that can be made to misbehave."""

import asyncio
import json
import time
from contextlib import asynccontextmanager, contextmanager, suppress

import aiohttp
from aiohttp import web

from support.anvil import AnvilError, running_anvil

BLOCK_SECONDS = 0.25
CONFIRMATIONS = 3
DEEPEST_REORG = 40
FINAL_DEPTH = 64  # anvil's `finalized` block
SEND = "eth_sendRawTransaction"
PASS = object()


class Chain:
    def __init__(self, anvil, http):
        self.anvil = anvil
        self.nodes = []
        self.hurry = True  # confirm each transaction at once
        self._http = http
        self._tricks = []
        self._turn = asyncio.Lock()  # anvil's reorg is not atomic

    async def honestly(self, calls):
        async with self._turn:
            return await self._post(calls)

    async def _post(self, body):
        async with self._http.post(self.anvil.url, json=body) as reply:
            return json.loads(await reply.read())

    async def _call(self, method, *params):
        answer = await self._post({"jsonrpc": "2.0", "id": 1, "method": method, "params": params})
        if "error" in answer:
            raise AnvilError(answer["error"])
        return answer["result"]

    async def call(self, method, *params):
        async with self._turn:
            return await self._call(method, *params)

    async def head(self):
        return int(await self.call("eth_blockNumber"), 16)

    async def mine(self, blocks=1):
        for _ in range(blocks):
            await self.call("evm_mine")

    async def reorg(self, depth, spared=None):
        """Replace the last blocks with empty ones, if that drops a transaction. Says whether.

        Those sent by `spared` are mined again, as from a node's pool. The rest are gone.
        """
        async with self._turn:
            head, sent = int(await self._call("eth_blockNumber"), 16), []
            for number in range(head - depth + 1, head + 1):
                block = await self._call("eth_getBlockByNumber", hex(number), True)
                sent += block["transactions"]
            again = [each["hash"] for each in sent if each["from"] == spared]
            if len(again) == len(sent):
                return False
            raws = [await self._call("eth_getRawTransactionByHash", each) for each in again]
            await self._call("anvil_reorg", depth, [])
            await self._call("evm_setTime", int(time.time()))  # a reorg sets its clock back
            for raw in raws:
                await self._call(SEND, raw)
            await self._call("evm_mine")
            return True

    @contextmanager
    def playing(self, trick):
        """`trick(node, calls)` gives answers or a response, None to hang up, or `PASS`."""
        self._tricks.append(trick)
        try:
            yield
        finally:
            self._tricks.remove(trick)

    async def _answer(self, node, calls):
        for trick in self._tricks[::-1]:
            if (answers := await trick(node, calls)) is not PASS:
                return answers
        answers = await self.honestly(calls)
        if self.hurry and any(call["method"].startswith("eth_send") for call in calls):
            await self.mine(CONFIRMATIONS)
        return answers

    async def serve(self, request):
        with suppress(ConnectionError):
            answers = await self._answer(int(request.match_info["node"]), await request.json())
            if answers is not None:
                return web.json_response(answers) if isinstance(answers, list) else answers
        if request.transport:
            request.transport.abort()
        return web.Response()

    async def keep_mining(self):
        while True:
            await asyncio.sleep(BLOCK_SECONDS)
            await self.mine()


@asynccontextmanager
async def running_chain():
    with running_anvil("--no-mining", "--prune-history", 2 * FINAL_DEPTH) as anvil:
        async with aiohttp.ClientSession() as http:
            chain, application = Chain(anvil, http), web.Application()
            application.router.add_post("/{node}", chain.serve)
            runner = web.AppRunner(application, access_log=None, shutdown_timeout=0.1)
            await runner.setup()
            await web.TCPSite(runner, "127.0.0.1", 0).start()
            chain.nodes = [f"http://127.0.0.1:{runner.addresses[0][1]}/{n}" for n in range(2)]
            miner = asyncio.create_task(chain.keep_mining())
            try:
                yield chain
            finally:
                miner.cancel()
                await runner.cleanup()
