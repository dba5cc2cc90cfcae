"""The compose file of a starter on dstack, and whether an enclave's evidence agrees with it.

Nothing here checks Intel's signature on the quote: docs/enclave.md says what follows from that.
"""

import hashlib
import json
import re

import msgspec
from msgspec import Struct

from corral.hosts import container
from corral.model.errors import CorralError
from corral.model.nesting import decode_shallow
from corral.protocol.enclave import Evidence, Hex, report_data

PAGE_PORT = 7421
_SOCKET = "/enclave/dstack.sock"  # in a folder of the image that the harness cannot enter
_COMPOSE = """\
services:
  starter:
    image: {image}
    command: {command}
    ports:
      - "{port}:{port}"
      - "{page}:{page}"
    volumes:
      - /var/run/dstack.sock:{socket}
      - home:/var/lib/corral
    restart: unless-stopped
volumes:
  home:
"""
# A TDX quote: where its report begins, by version, and the fields within that.
_REPORT_AT, _TDX = {4: 48, 5: 54}, 0x81
_ATTRIBUTES, _RTMR3, _REPORT_DATA = 120, slice(472, 520), slice(520, 584)
_RUNTIME_EVENT = 0x08000001
# Code in the enclave can add events of any name, but only after these.
_FIRST_EVENTS = ["system-preparing", "app-id", "compose-hash"]
_MORE_CODE = "pre_launch_script", "init_script", "bash_script", "allowed_envs"


class Binding(Struct, frozen=True):
    image: str
    compose_hash: str
    app_id: str


class _Event(Struct):
    imr: int
    event: str
    event_payload: Hex
    version: int = 1

    @property
    def digest(self) -> bytes:
        """Worked out afresh: the digest that the log states says nothing of the payload."""
        if self.version == 1:
            parts = _RUNTIME_EVENT.to_bytes(4, "little"), self.event.encode()
            return hashlib.sha384(b":".join([*parts, bytes.fromhex(self.event_payload)])).digest()
        named = {"name": self.event, "payload": self.event_payload, "type": _RUNTIME_EVENT}
        return hashlib.sha384(msgspec.json.encode(named)).digest()


def compose_file(image: str, authority: bytes) -> str:
    enclave = ["--dstack", _SOCKET, "--page", f"http://0.0.0.0:{PAGE_PORT}"]
    return _COMPOSE.format(
        image=container.pinned_image(image),
        command=json.dumps([*container.arguments(authority), *enclave]),
        port=container.PORT,
        page=PAGE_PORT,
        socket=_SOCKET,
    )


def binding(evidence: Evidence, authority: bytes) -> Binding:
    """From the keys to the quote, the quote to the event log, and that to the compose file."""
    quote = bytes.fromhex(evidence.quote)
    start = _REPORT_AT.get(int.from_bytes(quote[:2], "little"), len(quote))
    report = quote[start : start + _REPORT_DATA.stop]
    if len(report) < _REPORT_DATA.stop or int.from_bytes(quote[4:8], "little") != _TDX:
        raise mismatch("gives no Intel TDX quote")
    if report[_ATTRIBUTES] & 1:
        raise mismatch("runs in debug mode, in which its host can read it")
    if report[_REPORT_DATA] != report_data(evidence.daemon_key, evidence.signer):
        raise mismatch("has a quote for other keys than its own")
    try:
        log = decode_shallow(evidence.event_log.encode(), list[_Event])
        app = decode_shallow(evidence.app_compose.encode(), dict[str, object])
    except (ValueError, msgspec.DecodeError):
        raise mismatch("has an event log or a manifest that cannot be read") from None
    events, register = [each for each in log if each.imr == 3], bytes(48)
    for event in events:
        register = hashlib.sha384(register + event.digest).digest()
    if register != report[_RTMR3] or [each.event for each in events[:3]] != _FIRST_EVENTS:
        raise mismatch("has an event log that does not lead to its quote")
    compose_hash = hashlib.sha256(evidence.app_compose.encode()).hexdigest()
    if events[2].event_payload != compose_hash:
        raise mismatch("was started from another manifest than the one that it shows")
    if extra := [name for name in _MORE_CODE if app.get(name)]:
        raise mismatch(f"was started with {extra[0]}, through which its keys could be read")
    text = str(app.get("docker_compose_file")).replace("\r\n", "\n").strip()
    image = re.search(r"image: (\S+@sha256:[0-9a-f]{64})\n", text)
    ours = image and compose_file(image[1], authority).strip() == text
    if not (image and ours and app.get("runner") == "docker-compose"):
        raise mismatch("runs another compose file than yours")
    return Binding(image[1], compose_hash, events[1].event_payload[:40])


def mismatch(cause: str) -> CorralError:
    return CorralError(
        "attestation_mismatch",
        f"That starter {cause}, so do not trust it. Deploy the file from `corral starter compose` "
        "as it is, with no script and no variables.",
    )
