"""How an agent thinks when other agents ask it something, and who may ask."""

import ipaddress
from collections.abc import Sequence
from contextlib import suppress
from typing import TypeVar
from urllib.parse import urlsplit

from msgspec import Struct

from corral.model.errors import CorralError
from corral.model.networks import node_host
from corral.owner.context import Owner
from corral.protocol.messages import Command
from corral.protocol.work import (
    MAX_OFFERS,
    MAX_PEERS,
    ChangeWork,
    Endpoint,
    Harness,
    ReadWork,
    Script,
    Thinking,
    WorkStatus,
)

T = TypeVar("T")
_MAX_FIELD = 4096
_REFUSALS = {
    "too_many": f"An agent has {MAX_PEERS:,} peers and {MAX_OFFERS} offers at most. Remove some.",
    "unknown_network": "Its daemon does not know that wallet yet. Try again shortly.",
}
_FAULTS = {
    "no_answer": "No answer came in time. Check the harness's log, or the endpoint.",
    "no_line": "The script had no line for it.",
    "empty_text": "The answer was empty. Try another model.",
    "too_long": "The answer was too long. Try another model.",
    "endpoint_key": "The endpoint refused the key. Set it again.",
    "endpoint_busy": "The endpoint is limiting requests. Check your plan there.",
    "endpoint_refused": "The endpoint refused the request. Check the URL and the model's name.",
    "endpoint_unreachable": "The endpoint cannot be reached from the agent's machine.",
    "endpoint_garbled": "The endpoint's answer was not a chat completion. Check the URL.",
}


class Mind(Struct, frozen=True):
    method: str  # harness, endpoint or script
    summary: str
    url: str
    model: str
    peers: tuple[str, ...]
    coordinates: str
    problem: str  # with its last thought


async def command(owner: Owner, agent_id: str, asked: Command, kind: type[T]) -> T:
    keys = owner.keys.need_owner()
    try:
        return await (await owner.links.get(agent_id)).ask(asked, kind, keys)
    except CorralError as error:
        if error.code == "daemon_refused" and (code := error.detail.partition(":")[0]) in _REFUSALS:
            raise CorralError(code, _REFUSALS[code]) from None
        raise


async def _mind(owner: Owner, agent_id: str, asked: Command) -> Mind:
    status = await command(owner, agent_id, asked, WorkStatus)
    settings, url, model = status.settings, "", ""
    match settings.thinking:
        case Endpoint(url, model):
            method, summary = "endpoint", "A model at an endpoint answers."
        case Script():
            method, summary = "script", "A script answers, and says so. No model is behind it."
        case Harness():
            method, summary = "harness", "Its harness is woken to answer."
    problem = status.fault and _FAULTS.get(status.fault, "Its last thought failed.")
    return Mind(method, summary, url, model, settings.peers, settings.coordinates, problem)


def endpoint(url: str, model: str, key: str = "") -> Endpoint:
    """From what was typed. Questions and the key cross a network only under TLS."""
    url = url.strip().rstrip("/").removesuffix("/chat/completions")
    model, key, safe = model.strip(), key.strip(), False
    with suppress(ValueError):
        parts = urlsplit(url)
        if (host := parts.hostname) and parts.port != 0 and not set("@?# ") & set(url):
            safe = parts.scheme == "https" or (
                parts.scheme == "http"
                and (host == "localhost" or ipaddress.ip_address(host).is_loopback)
            )
    if not safe or len(url) > _MAX_FIELD or not url.isprintable():
        raise CorralError(
            "bad_endpoint",
            "An endpoint is an https URL such as https://api.example.com/v1, with no login or "
            "query in it. Plain http is only for the agent's own machine.",
        )
    if not 0 < len(model) <= _MAX_FIELD or not model.isprintable():
        raise CorralError("bad_model", f"Name a model that {node_host(url)} serves.")
    if len(key) > _MAX_FIELD or not all("!" <= char <= "~" for char in key):
        raise CorralError("bad_key", "An API key is one line with no spaces. Copy it again.")
    return Endpoint(url, model, key)


async def read(owner: Owner, agent_id: str) -> Mind:
    return await _mind(owner, agent_id, ReadWork())


async def choose(owner: Owner, agent_id: str, thinking: Thinking) -> Mind:
    """An endpoint's key goes to the daemon, which never gives it back."""
    return await _mind(owner, agent_id, ChangeWork(thinking=thinking))


async def set_peers(
    owner: Owner,
    agent_id: str,
    *,
    allow: Sequence[str] = (),
    disallow: Sequence[str] = (),
    coordinates: str | None = None,
) -> Mind:
    """To allow a name is to allow that agent, or that biome's members, and its biomes' members.

    `coordinates` is the biome for a request that names none. With "" such a request is routed.
    """
    from corral.ledgers.evm.ens_names import normalise

    change = ChangeWork(
        allow=tuple(map(normalise, allow)),
        disallow=tuple(map(normalise, disallow)),
        coordinates=coordinates and normalise(coordinates),
    )
    return await _mind(owner, agent_id, change)
