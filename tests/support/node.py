"""A JSON-RPC proxy on loopback that can lose, refuse or rewrite what passes through it."""

from contextlib import asynccontextmanager

import aiohttp
from aiohttp import web


class Drop(Exception):
    """Raised by a hook: the connection closes without an answer."""


class Node:
    def __init__(self):
        self.url = ""
        self.calls = []
        self.round_trips = 0
        self.before = lambda call: None
        self.after = lambda call, answer: None  # may change the answer in place

    def raw_transactions(self):
        return [c["params"][0] for c in self.calls if c["method"] == "eth_sendRawTransaction"]

    def down(self):
        def drop(_call):
            raise Drop

        self.before = drop

    def mend(self):
        self.before = lambda call: None
        self.after = lambda call, answer: None


@asynccontextmanager
async def flaky_node(target):
    node = Node()

    async def handle(request):
        try:
            calls = await request.json()
            node.round_trips += 1
            node.calls += calls
            for call in calls:
                node.before(call)
            async with http.post(target, json=calls) as reply:
                answers = await reply.json()
            for call, answer in zip(calls, answers, strict=True):
                node.after(call, answer)
        except (Drop, ConnectionError):
            if request.transport:
                request.transport.abort()
            return web.Response()
        return web.json_response(answers)

    application = web.Application()
    application.router.add_post("/{path:.*}", handle)
    runner = web.AppRunner(application, access_log=None, shutdown_timeout=0.1)
    async with aiohttp.ClientSession() as http:
        await runner.setup()
        await web.TCPSite(runner, "127.0.0.1", 0).start()
        node.url = f"http://127.0.0.1:{runner.addresses[0][1]}"
        try:
            yield node
        finally:
            await runner.cleanup()
