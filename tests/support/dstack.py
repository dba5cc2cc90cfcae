"""dstack's guest agent on a Unix socket, and Corral's compose file run beside it.

Keys, events and replies follow guest-agent, cc-eventlog and ra-tls of Dstack-TEE/dstack. The quote
has the layout of Intel's, and no signature.
"""

import hashlib
import json
import tempfile
from contextlib import asynccontextmanager, suppress

from aiohttp import ClientConnectionError, request, web
from cryptography.hazmat.primitives.hashes import SHA256
from cryptography.hazmat.primitives.kdf.hkdf import HKDF
from ruamel.yaml import YAML

from support.containers import Container
from support.world import until

_EVENT = 0x08000001


class Guest:
    """`app` changes the manifest, and with that the app's id and its keys."""

    def __init__(self, compose, instance="01", **app):
        manifest = {"manifest_version": 2, "name": "starter", "runner": "docker-compose"}
        manifest |= {"docker_compose_file": compose, "kms_enabled": True, "allowed_envs": []}
        self.compose, self.manifest = compose, json.dumps(manifest | app)
        self.compose_hash = hashlib.sha256(self.manifest.encode()).hexdigest()
        self.app_id, self.instance_id = self.compose_hash[:40], instance * 20
        self.version = app.get("event_log_version", 1)
        self.events = [
            ("system-preparing", ""),
            ("app-id", self.app_id),
            ("compose-hash", self.compose_hash),
            ("instance-id", self.instance_id),
            ("boot-mr-done", ""),
            ("system-ready", ""),
        ]

    def _log(self):
        log = [{"imr": 0, "event_type": 4, "digest": "11" * 48, "event": "", "event_payload": ""}]
        for name, payload in self.events:
            entry = {"imr": 3, "event_type": _EVENT, "digest": "", "event": name}
            log.append(entry | {"event_payload": payload} | ({}, {"version": 2})[self.version - 1])
        return log

    def _rtmr3(self):
        register = bytes(48)
        for name, payload in self.events:
            text = b"%b:%b:%b" % (
                _EVENT.to_bytes(4, "little"),
                name.encode(),
                bytes.fromhex(payload),
            )
            if self.version == 2:
                text = f'{{"name":"{name}","payload":"{payload}","type":{_EVENT}}}'.encode()
            register = hashlib.sha384(register + hashlib.sha384(text).digest()).digest()
        return register

    def info(self, _asked):
        same = {"compose_hash": self.compose_hash, "device_id": "22" * 32}
        same |= {"mr_aggregated": "33" * 32, "os_image_hash": "44" * 32}
        tcb = dict.fromkeys(("mrtd", "rtmr0", "rtmr1", "rtmr2"), "00" * 48) | same
        tcb |= {
            "rtmr3": self._rtmr3().hex(),
            "event_log": self._log(),
            "app_compose": self.manifest,
        }
        ids = {"app_id": self.app_id, "instance_id": self.instance_id, "app_name": "starter"}
        return ids | same | {"app_cert": "", "key_provider_info": "", "tcb_info": json.dumps(tcb)}

    def key(self, asked):
        """The purpose is only signed, and the instance plays no part."""
        if asked["algorithm"] not in ("secp256k1", "k256", "ed25519", ""):
            raise ValueError("Unsupported algorithm")
        root = hashlib.sha256(b"kms" + self.app_id.encode()).digest()
        key = HKDF(SHA256(), 32, b"RATLS", asked["path"].encode()).derive(root)
        return {"key": key.hex(), "signature_chain": ["00" * 65] * 2}

    def quote(self, asked):
        if len(data := bytes.fromhex(asked["report_data"]).ljust(64, b"\0")) > 64:
            raise ValueError("Report data is too long")
        header = bytes.fromhex("0400020081000000").ljust(48, b"\0")
        quote = header + bytes(472) + self._rtmr3() + data + bytes(4374)
        return {"quote": quote.hex(), "event_log": json.dumps(self._log()), "vm_config": "{}"}


@asynccontextmanager
async def answering(guest):
    """Gives the socket's path."""

    async def handle(call):
        methods = {"Info": guest.info, "GetKey": guest.key, "GetQuote": guest.quote}
        try:
            return web.json_response(methods[call.match_info["method"]](await call.json()))
        except (KeyError, ValueError) as error:
            return web.json_response({"error": str(error)}, status=400)

    application = web.Application()
    application.router.add_post("/{method}", handle)
    runner = web.AppRunner(application, access_log=None, shutdown_timeout=0.1)
    await runner.setup()
    with tempfile.TemporaryDirectory() as folder:
        try:
            await web.UnixSite(runner, f"{folder}/dstack.sock").start()
            yield f"{folder}/dstack.sock"
        finally:
            await runner.cleanup()


async def page_is_up(daemon):
    async def answers():
        with suppress(ClientConnectionError):
            async with request("GET", daemon.page) as reply:
                return reply.ok

    await daemon.ready()
    await until(answers)


@asynccontextmanager
async def deployed(home, guest):
    """The daemon, with the address of its public page as `page`."""
    (service,) = YAML(typ="safe").load(guest.compose)["services"].values()
    ports = [int(each.partition(":")[2]) for each in service["ports"]]
    inside = dict(each.split(":") for each in service["volumes"])["/var/run/dstack.sock"]
    async with answering(guest) as socket:
        daemon = Container(home, service["command"], ports, mounts={inside: socket})
        daemon.page = f"http://127.0.0.1:{daemon.ports[7421]}"
        try:
            await page_is_up(daemon)
            yield daemon
        finally:
            await daemon.stop()
    assert "Traceback" not in daemon.log.read_text(), daemon.log.read_text()
