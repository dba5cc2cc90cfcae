"""A loopback TCP proxy that records what passes, and can cut or stall it.

async with Proxy(listener.route) as proxy:
    wire = await dial(proxy.route)
"""

import asyncio
from contextlib import suppress
from dataclasses import dataclass, field
from itertools import cycle
from urllib.parse import urlsplit


@dataclass
class Recording:
    """One connection's bytes, as they passed."""

    up: bytearray = field(default_factory=bytearray)  # from the dialler
    down: bytearray = field(default_factory=bytearray)


class Proxy:
    """Stands before the loopback port of `target`, a URL; `route` is that URL by way of here.

    `target` can be changed, to follow a server that has restarted on another port.
    """

    def __init__(self, target):
        self.target = target
        self.recordings = []
        self._flowing = asyncio.Event()
        self._flowing.set()
        self._links = set()

    async def start(self):
        self._server = await asyncio.start_server(self._accept, "127.0.0.1", 0)
        self.port = self._server.sockets[0].getsockname()[1]
        self.route = urlsplit(self.target)._replace(netloc=f"127.0.0.1:{self.port}").geturl()
        return self

    async def close(self):
        self._server.close()
        self.cut()
        await asyncio.gather(*self._links, return_exceptions=True)

    async def __aenter__(self):
        return await self.start()

    async def __aexit__(self, *_):
        await self.close()

    def cut(self):
        """Drop every open connection. New ones are still taken."""
        for link in self._links:
            link.cancel()

    def stall(self):
        """Forward nothing, not even a close, on open and new connections, until `resume`."""
        self._flowing.clear()

    def resume(self):
        self._flowing.set()

    def streams(self):
        return [bytes(stream) for r in self.recordings for stream in (r.up, r.down)]

    def seen(self):
        """All that an eavesdropper on WebSocket reads: the raw bytes, then the unmasked ones."""
        streams = self.streams()
        return b"".join(streams + [b"".join(websocket_frames(stream)) for stream in streams])

    def _accept(self, reader, writer):
        link = asyncio.create_task(self._link(reader, writer))
        self._links.add(link)
        link.add_done_callback(self._links.discard)
        link.add_done_callback(lambda _: writer.transport.abort())

    async def _link(self, near_reader, near_writer):
        recording = Recording()
        self.recordings.append(recording)
        with suppress(OSError):
            port = urlsplit(self.target).port
            far_reader, far_writer = await asyncio.open_connection("127.0.0.1", port)
            try:
                await asyncio.gather(
                    self._pump(near_reader, far_writer, recording.up),
                    self._pump(far_reader, near_writer, recording.down),
                )
            finally:
                far_writer.transport.abort()

    async def _pump(self, reader, writer, record):
        with suppress(OSError):
            while data := await reader.read(65536):
                await self._flowing.wait()
                record += data
                writer.write(data)
                await writer.drain()
        await self._flowing.wait()
        with suppress(OSError):
            writer.write_eof()


def on_signing(owner, fault):
    """Call `fault` once, when the owner has signed an approval and not yet sent it."""

    def changed(change):
        if getattr(change, "approval", None):
            unsubscribe()
            fault()

    unsubscribe = owner.store.subscribe(changed)


def websocket_frames(stream):
    """The unmasked payloads of the data frames in one direction of a WebSocket connection."""
    data = bytes(stream).partition(b"\r\n\r\n")[2]
    frames, at = [], 0
    while at + 2 <= len(data):
        opcode, masked, size = data[at] & 0x0F, data[at + 1] & 0x80, data[at + 1] & 0x7F
        at += 2
        if width := {126: 2, 127: 8}.get(size):
            size = int.from_bytes(data[at : at + width])
            at += width
        mask = data[at : at + 4] if masked else b""
        at += len(mask)
        payload = data[at : at + size]
        at += size
        if opcode < 8:
            frames.append(bytes(a ^ b for a, b in zip(payload, cycle(mask))) if mask else payload)
    return frames
