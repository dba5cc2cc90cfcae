"""The public page of a starter in an enclave: its evidence, and a Start that anyone may press."""

import logging
import time
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from html import escape
from typing import TYPE_CHECKING

import msgspec
from aiohttp import web

from corral.agent.starter.standby import Refused, orders
from corral.model.errors import CorralError
from corral.protocol.enclave import Evidence

if TYPE_CHECKING:
    from corral.agent.daemon import Daemon

_BETWEEN_PRESSES = 1.0  # seconds: each one asks the owner's nodes
_HEADERS = {"Content-Security-Policy": "default-src 'none'; style-src 'unsafe-inline'"}
_PAGE = """<!doctype html><html lang="en"><meta charset="utf-8"><title>Corral starter</title>
<meta name="viewport" content="width=device-width"><meta name="color-scheme" content="light dark">
<body style="font:16px/1.5 system-ui;max-width:40em;margin:3em auto;padding:0 1em">
<h1>Corral starter</h1>{}<p><a href="attestation">Attestation</a>"""
_FORM = """<p>This stands by for the agent with the wallet <code>{wallet}</code> on {network}.
If its pulse has stopped, press Start to bring it back. That costs you nothing, and the first to
press gets the bounty of {bounty}.
<form method="post" action="start"><label>Your address on {network}<br>
<input name="to" required size="44" placeholder="0x…" style="font:inherit;max-width:100%"></label>
<button style="font:inherit">Start</button></form>"""
log = logging.getLogger(__name__)


def _html(body: str, status: int = 200) -> web.Response:
    return web.Response(
        text=_PAGE.format(body), content_type="text/html", status=status, headers=_HEADERS
    )


class _Page:
    def __init__(self, daemon: "Daemon", evidence: Evidence) -> None:
        self._daemon, self._evidence = daemon, msgspec.json.encode(evidence)
        self._free_at = 0.0

    async def front(self, _request: web.Request) -> web.Response:
        if not (order := orders(self._daemon.journal)):
            return _html("<p>It stands by for no agent now.")
        facts = order.wallet.address, order.wallet.network.label, order.bounty
        wallet, network, bounty = map(escape, facts)
        return _html(_FORM.format(wallet=wallet, network=network, bounty=bounty))

    async def attestation(self, _request: web.Request) -> web.Response:
        return web.Response(body=self._evidence, content_type="application/json")

    async def start(self, request: web.Request) -> web.Response:
        status, code, message = await self._press(str((await request.post()).get("to", "")))
        if "text/html" in request.headers.get("Accept", ""):
            return _html(f'<p role="status">{escape(message)}<p><a href=".">Back</a>', status)
        return web.json_response({"code": code, "message": message}, status=status)

    async def _press(self, to: str) -> tuple[int, str, str]:
        if time.monotonic() < self._free_at:
            return 429, "rate_limited", "Someone else has just pressed Start. Try again shortly."
        self._free_at = float("inf")
        try:
            await self._daemon.pulse.standby.press(to)
        except Refused as error:
            return 409, error.code, error.message
        except CorralError as error:  # it may name the owner's nodes and stores
            log.warning("Start was pressed, and failed: %s", error.message)
            return 503, "start_failed", "The restart is not confirmed. The wallet shows if it paid."
        finally:
            self._free_at = time.monotonic() + _BETWEEN_PRESSES
        return 200, "started", "The agent is coming back, and the bounty is paid."


@asynccontextmanager
async def serving(
    daemon: "Daemon", evidence: Evidence, host: str, port: int
) -> AsyncIterator[None]:
    page, application = _Page(daemon, evidence), web.Application(client_max_size=1024)
    application.router.add_get("/", page.front)
    application.router.add_get("/attestation", page.attestation)
    application.router.add_post("/start", page.start)
    # Or every stranger's malformed request would put a traceback into the log.
    quiet = logging.Logger("corral.page", logging.CRITICAL)
    runner = web.AppRunner(application, access_log=None, logger=quiet, shutdown_timeout=2)
    await runner.setup()
    try:
        try:
            await web.TCPSite(runner, host, port).start()
        except OSError as error:
            message = f"Cannot serve the page on {host}:{port}. Choose another address."
            raise CorralError("port_in_use", message, str(error)) from None
        yield
    finally:
        await runner.cleanup()
