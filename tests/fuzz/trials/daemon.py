"""Limits of a daemon's links to the app and to its harness."""

import asyncio
from functools import partial
from types import SimpleNamespace

from msgspec import json

from corral.agent import harness_socket
from corral.agent.skills.rate import Rate
from corral.agent.skills.wallet import check_key
from corral.agent.supervisor import crontab
from corral.channel.waku_allowance import BULK, Allowance
from corral.model.errors import CorralError
from corral.owner import computer
from corral.protocol.local import CRON_FILE, MAX_LINE
from corral.protocol.skills import parse_text
from fuzz.limits import calling, given, noted, padded, repeated, row
from fuzz.targets import links


def _message(size):
    pieces = [b"\1" + bytes(min(60000, size - at)) for at in range(0, size, 60000)]
    return partial(links.heard, bytes(4), [*pieces, b"\2"])


row(
    "A frame",
    "channel.carrier.MAX_FRAME",
    given(
        "nats_packets",
        lambda n: links.joined(
            links.nats_wire.OPEN, links.nats_wire.HEADER.pack(1, 1, 1) + bytes(n)
        ),
    ),
)
row("A message", "channel.session.MAX_MESSAGE", _message)
row("A hello", "channel.session.MAX_HELLO", lambda n: partial(links.heard, bytes(4 + n), [b"\2"]))
row("Unread messages", "channel.session._MAX_UNREAD MAX_MESSAGE")
row("Unfinished handshakes at a listener", "channel.lobby.MAX_STRANGERS")
row("A device's commands at once", "agent.owner_session._CALLS_AT_ONCE")
row(
    "Large messages through Logos Messaging",
    "channel.waku_allowance.SPARE PERIOD",
    repeated(lambda: partial(Allowance().admit, BULK + 1)),
)
row(
    "A chat message, from a daemon",
    "protocol.messages.MAX_SAID",
    given(
        "from_daemon",
        lambda n: json.encode(
            links.m.Events([links.m.Event(links.m.Cursor(), links.m.Said("a", 1, False, "a" * n))])
        ),
    ),
)
row("Chat messages kept for an agent", "owner.store.notes.MOST_NOTES")
row("Waiting requests that a daemon reports", "owner.intake._MOST_IN_INBOX")
row("Reported spends that no ledger shows", "owner.intake_allowance.A_DAY")


def _call(size):
    line = padded({"version": 1, "skill": "a"}, size - 1) + b"\n"

    async def call():
        reader, said = asyncio.StreamReader(MAX_LINE), []
        reader.feed_data(line)
        reader.feed_eof()
        writer = SimpleNamespace(write=said.append, drain=partial(asyncio.sleep, 0))
        await harness_socket._converse(reader, writer, lambda *_: asyncio.sleep(0))
        if error := json.decode(said[0]).get("error"):
            raise CorralError(**error)
        return said

    return call


def _schedule(data):
    return noted("bad line", not crontab.parse(CRON_FILE, data)[1])


row("A harness's call", "protocol.local.MAX_LINE", _call)
row("Open calls", "agent.harness_socket._MAX_CONNECTIONS")
row("Spends that wait for you, or for one ledger", "model.spends.MAX_WAITING")
row("A spend's key", "agent.skills.wallet.MAX_KEY", calling(lambda key: check_key(key) or key))
row(
    "An agent's messages, its journal entries, and its posts",
    "agent.skills.rate._LIMITS:0:0 _LIMITS:1:0",
    repeated(lambda: Rate("things").take),
)
row(
    "A chat message; a journal entry",
    "protocol.messages.MAX_SAID protocol.skills.MAX_ENTRY",
    calling(lambda text: parse_text(text, links.m.MAX_SAID)),
)
row("Stored files", "agent.skills.shelf._MOST_FILES")
row("Added skills", "agent.skills.custom._MOST")
row("An added skill's output, on each stream", "agent.skills.worker._MAX_OUTPUT")
row("A skill's result, for the app", "agent.commands.skills._MAX_RESULT")
row(
    "A soul; a harness's command; a variable's value",
    "protocol.computer.MAX_SOUL MAX_COMMAND MAX_VALUE",
    calling(lambda text: computer._check_text("A soul", text, computer.wire.MAX_SOUL) or text),
)
row(
    "A harness's variables",
    "protocol.computer.MAX_VARIABLES",
    calling(
        computer.checked,
        lambda n: computer.HarnessSettings(environment={f"A{i}": "a" for i in range(n)}),
    ),
)
row("A schedule's file", "agent.supervisor.errands._MAX_SCHEDULE")
row(
    "A schedule's line",
    "agent.supervisor.crontab._MAX_LINE",
    calling(_schedule, lambda n: b"@daily ".ljust(n, b"a")),
)
row(
    "Jobs in a schedule",
    "protocol.computer.MAX_JOBS",
    calling(_schedule, lambda n: b"@daily a\n" * n),
)
row("Wakes that wait, from one source", "agent.supervisor.waking._MAX_WAITING")
row("A fetched page; its offers to pay", "agent.x402_wire.MAX_BODY MAX_OFFERS")
row("Redirects of a fetch", "agent.x402_fetcher.MAX_REDIRECTS")
row("Fetches at once", "agent.skills.web.MAX_AT_ONCE")
