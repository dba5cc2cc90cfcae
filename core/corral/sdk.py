"""The harness's way to its daemon. It can ask; it can never approve or loosen.

from corral.sdk import Agent

with Agent() as agent:
    spend = agent.spend("12.50", "USDC", "0x…", key="invoice-1042", reason="Hosting")
"""

import json
import os
import socket
from typing import Any, TypedDict

from corral.model.errors import CorralError
from corral.protocol.local import LOCAL_VERSION, SOCKET_NAME, agent_home

__all__ = ["Agent", "CorralError", "Spend"]


class Problem(TypedDict):
    code: str
    message: str


class Spend(TypedDict):
    id: str
    agent: str
    network: str
    amount: str
    asset: str
    to: str
    tag: int | None
    state: str
    tx: str | None
    reason: str
    cause: str | None
    denial: str | None
    problem: Problem | None
    created: int
    deadline: int


class Agent:
    """One connection, opened on first use. Give each thread its own."""

    def __init__(self, home: str | os.PathLike[str] | None = None) -> None:
        self._home = os.fspath(home or agent_home())
        self._socket: socket.socket | None = None

    def __enter__(self) -> "Agent":
        return self

    def __exit__(self, *_error: object) -> None:
        self.close()

    def close(self) -> None:
        if self._socket:
            self._socket.close()
            self._socket = None

    def spend(
        self,
        amount: str,
        asset: str,
        to: str,
        *,
        key: str | None = None,
        reason: str = "",
        network: str | None = None,
        tag: int | None = None,
        expires_in: str | None = None,
        wait: float | None = None,
    ) -> Spend:
        """Pay, or ask the owner. Returns once it is settled, failed or pending.

        However often it is repeated with the same `key`, it pays once.
        """
        key = os.urandom(16).hex() if key is None else key
        try:
            spend: Spend = self.call(
                "wallet.send",
                amount=amount,
                asset=asset,
                to=to,
                key=key,
                reason=reason,
                network=network,
                tag=tag,
                expires_in=expires_in,
                wait=wait,
            )
        except CorralError as error:
            if error.code != "daemon_lost":
                raise
            message = (
                "The daemon stopped before it answered, so this may or may not be paid. "
                f"Repeat it with the key {key}: it cannot be paid twice."
            )
            raise CorralError("outcome_unknown", message) from None
        return spend

    def request(self, id_or_key: str, *, wait: float = 0) -> Spend:
        """A spend as it stands, after waiting up to `wait` seconds for it to end."""
        spend: Spend = self.call("wallet.request", id=id_or_key, wait=wait)
        return spend

    def history(self, limit: int = 50) -> list[Spend]:
        spends: list[Spend] = self.call("wallet.history", limit=limit)
        return spends

    def balance(self, network: str | None = None) -> list[dict[str, Any]]:
        holdings: list[dict[str, Any]] = self.call("wallet.balance", network=network)
        return holdings

    def status(self) -> dict[str, Any]:
        status: dict[str, Any] = self.call("meta.status")
        return status

    def call(self, skill: str, /, **arguments: object) -> Any:
        """Any skill by name. An argument that is None is left out."""
        given = {name: value for name, value in arguments.items() if value is not None}
        request = {"version": LOCAL_VERSION, "skill": skill, "arguments": given}
        reply = json.loads(self._exchange(json.dumps(request).encode() + b"\n"))
        if error := reply.get("error"):
            raise CorralError(error["code"], error["message"], error.get("detail", ""))
        return reply["result"]

    def _exchange(self, line: bytes) -> bytes:
        connection, self._socket = self._connection(), None
        try:
            connection.sendall(line)
            with connection.makefile("rb") as replies:
                reply = replies.readline()
            if reply.endswith(b"\n"):
                self._socket = connection
                return reply
        except OSError:
            pass
        finally:
            if not self._socket:  # or a late reply would be taken for the next call's
                connection.close()
        raise CorralError("daemon_lost", "The daemon stopped before it answered. Try again.")

    def _connection(self) -> socket.socket:
        if self._socket:
            try:
                self._socket.recv(1, socket.MSG_PEEK | socket.MSG_DONTWAIT)
            except BlockingIOError:
                return self._socket
            except OSError:
                pass
            self.close()  # the daemon has restarted since the last call
        connection = socket.socket(socket.AF_UNIX)
        try:
            connection.connect(os.path.realpath(os.path.join(self._home, SOCKET_NAME)))
        except OSError as error:
            connection.close()
            raise CorralError(
                "no_daemon",
                f"No daemon answers in {self._home} ({error.strerror}), so nothing was done. "
                "Start it with `corral-agent run`, or set CORRAL_AGENT_HOME to its home.",
            ) from None
        return connection
