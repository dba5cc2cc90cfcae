"""Reading a relay as people give it, and the routes that lead through one."""

import hashlib
import ipaddress
import re
from collections.abc import Iterable, Sequence

from corral.channel.carrier import HOST, MAX_ROUTE, bad_route
from corral.model.errors import CorralError
from corral.protocol.relays import LOGOS, MAX_SERVERS, Login, Relay

_SERVER = re.compile(rf"(?:(nats|tls)://)?({HOST})(?::([0-9]{{1,5}}))?/?")
_NODE = re.compile(rf"(https?://{HOST})(?::([0-9]{{1,5}}))?/?")
_ROUTE = re.compile(r"nats://([^/]+)/([0-9a-f]{32})")
_WAKU_ROUTE = re.compile(rf"waku://({LOGOS})/([0-9a-f]{{64}})")
_SEED = re.compile(r"\bSU[A-Z2-7]{56}\b")
_JWT = re.compile(r"(?<![\w-])eyJ[\w-]+\.[\w-]+\.[\w-]+", re.ASCII)
_CERTIFICATE = re.compile(r"-----BEGIN CERTIFICATE-----[\w+/=\s]+-----END CERTIFICATE-----")
_MAX_SECRET = 1024
_WAKU_PATIENCE = 20.0
DEFAULT_NODE = "http://127.0.0.1:8645"


def _bad_relay(message: str) -> CorralError:
    return CorralError("bad_relay", message)


def parse_login(*, user: str = "", password: str = "", token: str = "", creds: str = "") -> Login:
    """`creds` is the text of a .creds file, or of a file with an nkey's seed."""
    user, password, token = user.strip(), password.rstrip("\r\n"), token.strip()
    if bool(user) != bool(password) or sum(map(bool, (user, token, creds))) > 1:
        raise _bad_relay("Give one login: a user with a password, a token, or a credentials file.")
    if max(map(len, (user, password, token))) > _MAX_SECRET:
        raise _bad_relay(f"A user, password or token has {_MAX_SECRET} characters at most.")
    if not creds:
        return Login(user=user, password=password, token=token)
    seed, jwt = _SEED.search(creds), _JWT.search(creds)
    if not seed:
        raise _bad_relay("That holds no user's seed (SU…). Give a .creds or an .nk file.")
    return Login(seed=seed[0], jwt=jwt[0] if jwt else "")


def parse_node(text: str) -> str:
    text = text.strip().lower()
    match = _NODE.fullmatch(text if "://" in text else f"http://{text}")
    if not match or not 0 < int(match[2] or 1) < 65536:
        raise _bad_relay(f"Give one node's REST address, such as {DEFAULT_NODE}, with no path.")
    return match[1] + (f":{int(match[2])}" if match[2] else "")


def logos_relay(node: str, agent_node: str = "") -> Relay:
    node, agent_node = parse_node(node), parse_node(agent_node.strip() or DEFAULT_NODE)
    return Relay(servers=(LOGOS,), tls=node.startswith("https"), node=node, agent_node=agent_node)


def parse_relay(servers: Sequence[str], login: Login, ca: str = "") -> Relay:
    """An http(s) address is a Logos Messaging node. Anything else is NATS, which uses TLS unless
    every server says nats:// and no login would leave this computer."""
    words = " ".join(servers).lower().replace(",", " ").split()
    if any(word.startswith(("http://", "https://")) for word in words):
        if ca or login != Login():
            raise _bad_relay("A Logos Messaging node takes no login or authority. Leave them out.")
        return logos_relay(" ".join(words))
    matches = [match for word in words if (match := _SERVER.fullmatch(word))]
    if len(matches) < len(words) or not all(0 < int(m[3] or 1) < 65536 for m in matches):
        raise _bad_relay("Write each server as tls://HOST:PORT, with no password or token in it.")
    if not 0 < len(matches) <= MAX_SERVERS:
        raise _bad_relay(f"A relay has 1 to {MAX_SERVERS} servers, such as tls://HOST:4222.")
    # Only the certificates: a private key in the same file must not travel to the daemons.
    certificates = "\n".join(_CERTIFICATE.findall(ca))
    if ca and not certificates:
        raise _bad_relay("That holds no certificate. Give the authority's certificate as PEM.")
    exposed = login != Login() and not all(_is_loopback(match[2]) for match in matches)
    return Relay(
        servers=tuple(dict.fromkeys(f"{match[2]}:{int(match[3] or 4222)}" for match in matches)),
        tls=bool(ca) or exposed or any(match[1] != "nats" for match in matches),
        ca=certificates,
        login=login,
    )


def _is_loopback(host: str) -> bool:
    try:
        return ipaddress.ip_address(host.strip("[]")).is_loopback
    except ValueError:
        return host == "localhost"


def shares_server(relay: Relay, servers: Iterable[str]) -> bool:
    return not set(relay.servers).isdisjoint(servers)


def address_of(daemon_key: bytes) -> bytes:
    """Where a daemon listens on any relay. It does not give the key away."""
    return hashlib.sha256(b"corral/relay/1" + daemon_key).digest()[:16]


def route_through(relay: Relay, daemon_key: bytes) -> str:
    """With as many servers as fit. They only say which relay is meant, and are never dialled."""
    if relay.node:
        return f"waku://{LOGOS}/{daemon_key.hex()}"
    address = address_of(daemon_key).hex()
    servers = list(relay.servers)
    while len(route := f"nats://{','.join(servers)}/{address}") > MAX_ROUTE and servers[1:]:
        servers.pop()
    return route


def is_relayed(route: str) -> bool:
    return route.lower().startswith(("nats://", "waku://"))


def extra_patience(route: str) -> float:
    """The seconds to add to a wait for a daemon, where each round trip takes one or more."""
    return _WAKU_PATIENCE if route.lower().startswith("waku://") else 0


def split_route(route: str) -> tuple[list[str], str]:
    """The relay's servers, and the daemon's address there (on Logos Messaging, its key)."""
    match = _ROUTE.fullmatch(route.lower()) or _WAKU_ROUTE.fullmatch(route.lower())
    if not match or not all(map(_SERVER.fullmatch, match[1].split(","))):
        raise bad_route("is not one that `corral-agent relay join` made")
    return match[1].split(","), match[2]


def leads_through(route: str, relay: Relay) -> bool:
    return is_relayed(route) and shares_server(relay, split_route(route)[0])
