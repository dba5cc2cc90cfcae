"""Stands in for Logos Messaging (Waku) nodes of one network, as logos-delivery's source has them.

They run in a thread of their own, so a test may block, or count its own tasks.
"""

import asyncio
import base64
import json
import random
import re
import threading
import time
from contextlib import AsyncExitStack, contextmanager

from aiohttp import web

from corral.channel import waku_link, waku_wire
from corral.channel.relays import logos_relay
from corral.channel.waku_allowance import allowance_at
from support.web import serving

MAX_MESSAGE = 150 * 1024
PROOF = bytes(301)
_TOPIC = re.compile(r"(/0)?(/[^/]+){4}")
_FIELDS = {"payload": str, "contentTopic": str, "meta": str, "ephemeral": bool}
_FIELDS |= {"version": int, "timestamp": int}


class Node:
    """Corral's topics are all on one shard, and so is everything here."""

    def __init__(self, network, seed):
        self.network = network
        self.random = random.Random(seed)
        self.url = ""
        self.limit = 100  # for each epoch; a test starts the next by clearing `published`
        self.published = []
        self.dropped = self.reads = 0
        self.answer = None  # a status and a text, in place of every reply
        self.restart()

    def restart(self):
        self.topics, self.cache, self.in_mesh = set(), [], False

    def relay(self, agent_node=None):
        return logos_relay(self.url, (agent_node or self).url)

    def hear(self, message):
        """One cache serves all topics, and takes in any topic of a shard that it has joined."""
        if self.in_mesh and message not in self.cache:
            self.topics.add(message["contentTopic"])
            if len(self.cache) >= 50:
                self.cache.remove(min(self.cache, key=lambda each: each["timestamp"]))
            self.cache.append(message)

    def application(self):
        @web.middleware
        async def overruled(request, handler):
            if self.answer:
                return web.Response(status=self.answer[0], text=self.answer[1])
            return await handler(request)

        application = web.Application(middlewares=[overruled], client_max_size=2**20)
        application.router.add_post("/relay/v1/auto/subscriptions", self._subscribe)
        application.router.add_delete("/relay/v1/auto/subscriptions", self._unsubscribe)
        application.router.add_post("/relay/v1/auto/messages", self._publish)
        application.router.add_get("/relay/v1/auto/messages/{topic}", self._read)
        return application

    async def _subscribe(self, request):
        for topic in set(await _body(request, list)) - self.topics:
            self.topics.add(topic)
            if not _TOPIC.fullmatch(topic):
                raise web.HTTPInternalServerError(text="Subscribe failed:Autosharding error")
            self.in_mesh = True
        return web.Response(text="OK")

    async def _unsubscribe(self, request):
        self.topics -= set(await _body(request, list))
        self.in_mesh = False  # whoever else uses the shard
        return web.Response(text="OK")

    async def _read(self, request):
        self.reads += 1
        if (topic := request.match_info["topic"]) not in self.topics:
            raise web.HTTPNotFound(text=topic)
        found = [each for each in self.cache if each["contentTopic"] == topic]
        self.cache = [each for each in self.cache if each["contentTopic"] != topic]
        return web.json_response(self.random.sample(found, len(found)))

    async def _publish(self, request):
        message = await _body(request, dict)
        typed = all(type(value) is _FIELDS.get(name) for name, value in message.items())
        if not (typed and message.get("payload") and message.get("contentTopic")):
            raise web.HTTPBadRequest(text="Invalid content body, could not decode")
        payload, topic = (
            base64.b64decode(message["payload"], validate=True),
            message["contentTopic"],
        )
        stamp = message.get("timestamp") or time.time_ns()
        if not _TOPIC.fullmatch(topic):
            raise web.HTTPBadRequest(text="Failed to publish. Autosharding error")
        if len(self.published) >= self.limit:
            text = "Failed to publish: error appending RLN proof to message: NonceLimitReached"
            raise web.HTTPInternalServerError(text=text)
        if len(payload) + len(topic) + len(PROOF) + 30 > MAX_MESSAGE:
            raise web.HTTPBadRequest(text="Failed to publish: Message size exceeded maximum")
        if abs(stamp - time.time_ns()) > 20 * 10**9:
            raise web.HTTPServiceUnavailable(text="Failed to publish: RLN validation failed")
        if len(self.network.nodes) < 2:
            text = "Failed to publish: publish failed in relay: NoPeersToPublish"
            raise web.HTTPBadRequest(text=text)
        self.published.append((topic, payload if self.network.recording else b""))
        self._gossip(_message(topic, payload, stamp))
        return web.Response(text="OK")

    def _gossip(self, message):
        network = self.network
        if self.random.random() < network.loss:
            self.dropped += 1
            return
        for _ in range(1 + (self.random.random() < network.repeats)):
            delay = self.random.uniform(0, network.delay)
            network.loop.call_later(delay, network.spread, message)


class Network:
    def __init__(self, count, seed):
        self.nodes = [Node(self, f"{seed}/{n}") for n in range(count)]
        self.loss = self.repeats = self.delay = 0
        self.recording = True
        self.loop = asyncio.new_event_loop()

    def spread(self, message):
        for node in self.nodes:
            node.hear(message)

    def inject(self, topic, payload):
        """As a stranger's node would."""
        self.loop.call_soon_threadsafe(self.spread, _message(topic, payload, time.time_ns()))


def _message(topic, payload, stamp):
    encoded = {"payload": payload, "proof": PROOF}
    fields = {"contentTopic": topic, "version": 0, "timestamp": stamp, "ephemeral": True}
    return fields | {name: base64.b64encode(data).decode() for name, data in encoded.items()}


async def _body(request, kind):
    if request.content_type not in ("application/json", "text/plain"):
        raise web.HTTPBadRequest(text="Wrong Content-Type")
    if not isinstance(body := json.loads(await request.read()), kind):
        raise web.HTTPBadRequest(text="Invalid content body, could not decode")
    return body


def hurry(monkeypatch, resend=0.1):
    """Shortens this process's waits."""
    monkeypatch.setattr(waku_link, "IDLE_POLL", 0.02)
    monkeypatch.setattr(waku_link, "BUSY_POLL", 0.01)
    monkeypatch.setattr(waku_wire, "GATHER", 0.002)
    monkeypatch.setattr(waku_wire, "ACK_DELAY", 0.01)
    monkeypatch.setattr(waku_wire, "RESEND", resend)


@contextmanager
def running_waku(count=2, seed=0):
    network, stack = Network(count, seed), AsyncExitStack()
    thread = threading.Thread(target=network.loop.run_forever)
    thread.start()
    try:
        for node in network.nodes:
            served = stack.enter_async_context(serving(node.application()))
            node.url = asyncio.run_coroutine_threadsafe(served, network.loop).result()
        yield network
    finally:
        asyncio.run_coroutine_threadsafe(stack.aclose(), network.loop).result()
        network.loop.call_soon_threadsafe(network.loop.stop)
        thread.join()
        network.loop.close()
        allowance_at.cache_clear()  # another network may get these ports
