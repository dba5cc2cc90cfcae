"""A relay, and the commands that send a daemon to one."""

from typing import Annotated

from msgspec import Meta, Struct

from corral.protocol.messages import Command, Short

MAX_SERVERS = 16
LOGOS = "logos"  # no NATS server is spelled so, since each has a port
Long = Annotated[str, Meta(max_length=2**16)]


class Login(Struct, frozen=True, kw_only=True, omit_defaults=True):
    """A user and password, a token, an nkey's seed, or a seed with its JWT."""

    user: Short = ""
    password: Short = ""
    token: Short = ""
    seed: Short = ""
    jwt: Long = ""

    @property
    def kind(self) -> str:
        given = {"creds": self.jwt, "nkey": self.seed, "token": self.token, "password": self.user}
        return next((kind for kind, value in given.items() if value), "none")

    def __repr__(self) -> str:
        return f"Login({self.kind})"


class Relay(Struct, frozen=True, kw_only=True):
    """The servers of one NATS cluster. Two relays that share a server are the same cluster.

    Or Logos Messaging, whose only server is `LOGOS`: every machine has its own node there.
    """

    servers: Annotated[tuple[Short, ...], Meta(min_length=1, max_length=MAX_SERVERS)]  # host:port
    tls: bool
    ca: Long = ""  # PEM; without it, the system's authorities count
    login: Login = Login()
    node: Short = ""  # the REST address of this machine's Logos node
    agent_node: Short = ""  # the same, as an agent's machine sees its own

    @property
    def kind(self) -> str:
        return "waku" if self.node else "nats"

    @property
    def addresses(self) -> tuple[str, ...]:
        """What this machine dials."""
        return (self.node,) if self.node else self.servers


class JoinRelay(Command, frozen=True):
    """Dial out to it from now on. Refused, with nothing changed, unless that works now."""

    relay: Relay


class LeaveRelay(Command, frozen=True):
    servers: tuple[Short, ...]
