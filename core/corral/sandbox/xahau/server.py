"""The stand-in on a loopback port."""

import asyncio
import logging
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager

import msgspec
from aiohttp import web

from corral.model.errors import CorralError
from corral.sandbox.xahau.methods import answer
from corral.sandbox.xahau.node import Node
from corral.sandbox.xahau.view import Json, Unsupported
from corral.tasks import Tasks


class _Call(msgspec.Struct):
    method: str
    params: tuple[Json] = ({},)


async def _keep_closing(node: Node, seconds: float) -> None:
    while True:
        await asyncio.sleep(seconds)
        try:
            node.close()
        except Unsupported as lack:
            logging.getLogger("corral").error("The Xahau stand-in does not support %s.", lack)


@asynccontextmanager
async def serving(port: int = 0, *, close_every: float | None = None) -> AsyncIterator[Node]:
    """A node at `node.url`. Without `close_every` seconds, ledgers close only when asked to."""
    node, tasks = Node(), Tasks()

    async def handle(request: web.Request) -> web.Response:
        try:
            call = msgspec.json.decode(await request.read(), type=_Call)
        except (msgspec.DecodeError, RecursionError, UnicodeError):
            return web.Response(status=400, text="Unable to parse request\r\n")
        if call.params[0].get("api_version", 1) != 1:
            return web.Response(status=400, text="invalid_API_version\r\n")
        body = msgspec.json.encode({"result": answer(node, call.method, call.params[0])})
        return web.Response(body=body, content_type="application/json")

    application = web.Application()
    application.router.add_post("/", handle)
    runner = web.AppRunner(application, access_log=None)
    await runner.setup()
    try:
        try:
            await web.TCPSite(runner, "127.0.0.1", port).start()
        except OSError:
            raise CorralError(
                "port_taken", f"Port {port} is in use or not yours to open. Choose another."
            ) from None
        node.url = f"http://127.0.0.1:{runner.addresses[0][1]}"
        if close_every:
            tasks.spawn(_keep_closing(node, close_every))
        yield node
    finally:
        await tasks.close()
        await runner.cleanup()
