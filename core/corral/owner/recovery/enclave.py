"""A starter in a dstack enclave: its compose file, and what its attestation shows."""

import re
from urllib.parse import urlsplit

from msgspec import Struct

from corral.hosts import container, dstack
from corral.keys.device import read_certificate
from corral.model.errors import CorralError
from corral.model.untried import untried
from corral.owner.context import Owner
from corral.protocol.enclave import VERSION, Evidence

NEXT = (
    "It holds no secret. Deploy it on dstack as it is, with the gateway on, and with no script and "
    f"no variables. Then name the starter by the address of its port {dstack.PAGE_PORT}."
)
CHECKED = (
    "Corral checked that the quote names this starter's keys, that its event log leads to this "
    "compose hash, and that the manifest with that hash runs your compose file and nothing else."
)
UNCHECKED = (
    "Corral did not check Intel's signature on the quote, the system image, the key service, or "
    "who may upgrade the app. A machine that is no enclave can forge all of the above, and whoever "
    "may upgrade the app can get its keys. Check these with dstack's verifier."
)
CAVEAT = untried("dstack")
_ADDRESS = re.compile(r"(https://[a-z0-9.-]+|http://127\.0\.0\.1)(:[0-9]{1,5})?")


class Enclave(Struct, frozen=True):
    page: str
    evidence: Evidence
    binding: dstack.Binding

    @property
    def facts(self) -> dict[str, str]:
        return {
            "Start page": self.page,
            "Starter's address": self.evidence.signer,
            "Compose hash": self.binding.compose_hash,
            "App id": self.binding.app_id,
            "Image": self.binding.image,
        }

    @property
    def code(self) -> str:
        """dstack's gateway has a name for each port. Anything else is taken to forward ports."""
        parts, port = urlsplit(self.page), self.evidence.channel_port
        place, named = re.subn(rf"\A([^.]+)-{dstack.PAGE_PORT}\.", rf"\1-{port}.", parts.netloc)
        scheme = parts.scheme.replace("http", "ws")
        route = f"{scheme}://{place}" if named else f"ws://{parts.hostname}:{port}"
        return container.public_code(bytes.fromhex(self.evidence.daemon_key), route)


def compose_file(owner: Owner, image: str) -> str:
    """One file serves for all of an owner's starters: each instance has keys of its own."""
    return dstack.compose_file(image, _authority(owner))


def _authority(owner: Owner) -> bytes:
    return read_certificate(owner.keys.need_device().certificate).authority


async def examine(owner: Owner, address: str, image: str) -> Enclave:
    """Before it is named. `image` is the one that the owner built."""
    image, enclave = container.pinned_image(image), await _read(owner, address)
    if enclave.binding.image != image:
        raise dstack.mismatch("runs another image than the one that you named")
    return enclave


async def of_agent(owner: Owner, agent_id: str) -> Enclave:
    """Its starter today, which must have the keys and the manifest that it was named with."""
    agent = owner.agent(agent_id)
    if not (agent.starter and agent.starter.enclave):
        raise CorralError("no_starter", f"{agent.name} has no starter in an enclave.")
    site, (page, compose_hash) = agent.starter.site, agent.starter.enclave
    now = await _read(owner, page)
    named = site.daemon_key, site.signer, compose_hash
    if (now.evidence.daemon_key, now.evidence.signer, now.binding.compose_hash) != named:
        raise CorralError(
            "attestation_mismatch",
            f"The starter of {agent.name} has other keys or another manifest than when you named "
            "it. Take it away with `corral starter remove`.",
        )
    return now


async def _read(owner: Owner, address: str) -> Enclave:
    from corral.web import Service

    page = address.strip().lower().removesuffix("/attestation").rstrip("/")
    page = page if "://" in page else f"https://{page}"
    if len(page) > 200 or not _ADDRESS.fullmatch(page):
        example = f"https://ID-{dstack.PAGE_PORT}.GATEWAY"
        raise CorralError("bad_url", f"Give the address of the starter's page, such as {example}.")
    authority, service = _authority(owner), Service("The starter", page)
    try:
        reply = await service.send("GET", "/attestation", limit=1 << 20)
    finally:
        await service.close()
    if reply.status == 404:
        raise CorralError(
            "bad_url",
            f"What answers at {page} is no starter's page. Give the address of the instance's "
            f"port {dstack.PAGE_PORT}.",
        )
    if service.read(reply, _Versioned).version > VERSION:
        raise CorralError(
            "version_mismatch", "That starter is newer than this app. Upgrade the app."
        )
    evidence = service.read(reply, Evidence)
    return Enclave(page, evidence, dstack.binding(evidence, authority))


class _Versioned(Struct):
    version: int
