"""Commands about the contract that an agent runs for its seat in a cluster."""

from msgspec import Struct

from corral.protocol.messages import Authority, Command, Short


class LendNode(Command, frozen=True):
    """Let that cluster have the node of the agent's Evernode instance. Answered with `OwnNode`."""

    network: Short
    cluster: Short


class OwnNode(Struct, frozen=True):
    key: Short
    endpoint: Short


class ReadSeat(Command, frozen=True):
    """Answered with a `Run`."""

    authority = Authority.DEVICE
    network: Short
    cluster: Short
