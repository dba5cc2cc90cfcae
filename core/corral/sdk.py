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
from corral.protocol.local import LOCAL_VERSION, MAX_LINE, SOCKET_NAME, agent_home

__all__ = ["Agent", "CorralError", "Entry", "File", "Message", "Spend"]

StrPath = str | os.PathLike[str]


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


class Message(TypedDict):
    number: int
    time: float
    by_owner: bool
    text: str


class Entry(TypedDict):
    number: int
    time: float
    text: str


class File(TypedDict):
    address: str
    label: str
    size: int
    time: float


class Agent:
    """One connection, opened on first use. Give each thread its own."""

    def __init__(self, home: StrPath | None = None) -> None:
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
        spend: Spend = self.call(
            "wallet.send",
            amount=amount,
            asset=asset,
            to=to,
            key=os.urandom(16).hex() if key is None else key,
            reason=reason,
            network=network,
            tag=tag,
            expires_in=expires_in,
            wait=wait,
        )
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

    def skills(self) -> list[dict[str, Any]]:
        skills: list[dict[str, Any]] = self.call("meta.skills")
        return skills

    def say(self, text: str) -> Message:
        """Send the owner a message."""
        message: Message = self.call("messages.send", text=text)
        return message

    def messages(
        self, *, after: int | None = None, wait: float = 0, limit: int = 50
    ) -> list[Message]:
        """The chat, oldest first, after waiting up to `wait` seconds for the owner to write."""
        messages: list[Message] = self.call("messages.read", after=after, wait=wait, limit=limit)
        return messages

    def write_journal(self, text: str) -> Entry:
        entry: Entry = self.call("journal.write", text=text)
        return entry

    def journal(self, *, limit: int = 20, before: int | None = None) -> list[Entry]:
        entries: list[Entry] = self.call("journal.read", limit=limit, before=before)
        return entries

    def upload(self, path: StrPath, label: str | None = None) -> File:
        """Store a file. Here and below, a relative path starts at this process's folder."""
        file: File = self.call("storage.upload", path=os.path.abspath(path), label=label)
        return file

    def download(self, address: str, path: StrPath, *, overwrite: bool = False) -> File:
        path = os.path.abspath(path)
        file: File = self.call("storage.download", address=address, path=path, overwrite=overwrite)
        return file

    def files(self) -> list[File]:
        files: list[File] = self.call("storage.list")["files"]
        return files

    def share(self, address: str, recipient: str, path: StrPath | None = None) -> dict[str, Any]:
        """With "owner", or with an age public key, for which a sealed copy goes to `path`."""
        path = path and os.path.abspath(path)
        shared: dict[str, Any] = self.call(
            "storage.share", address=address, recipient=recipient, path=path
        )
        return shared

    def call(self, skill: str, /, **arguments: object) -> Any:
        """Any skill by name. An argument that is None is left out."""
        exchange, reply = Exchange(skill, arguments), b""
        connection, self._socket = self._connection(), None
        try:
            connection.sendall(exchange.request)
            with connection.makefile("rb") as replies:
                reply = replies.readline()
        except OSError:
            pass
        finally:
            if reply.endswith(b"\n"):
                self._socket = connection
            else:  # or a late reply would be taken for the next call's
                connection.close()
        return exchange.result(reply)

    def _connection(self) -> socket.socket:
        if self._socket:
            try:
                self._socket.recv(1, socket.MSG_PEEK | socket.MSG_DONTWAIT)
            except BlockingIOError:
                return self._socket
            except OSError:
                pass
            self.close()  # the daemon has restarted since the last call
        return connect(self._home)


class Exchange:
    """One call's request and the meaning of its reply, however the two are carried."""

    def __init__(self, skill: str, arguments: dict[str, Any]) -> None:
        given = {name: value for name, value in arguments.items() if value is not None}
        request = {"version": LOCAL_VERSION, "skill": skill, "arguments": given}
        self.request = json.dumps(request).encode() + b"\n"
        self._key = given.get("key")
        if len(self.request) > MAX_LINE:
            raise CorralError("too_long", "A call holds 1 MiB at most. Send less.")

    def result(self, reply: bytes) -> Any:
        if reply.endswith(b"\n"):
            answer = json.loads(reply)
            if error := answer.get("error"):
                raise CorralError(error["code"], error["message"], error.get("detail", ""))
            return answer["result"]
        if self._key is None:
            raise CorralError("daemon_lost", "The daemon stopped before it answered. Try again.")
        raise CorralError(
            "outcome_unknown",
            "The daemon stopped before it answered, so this may or may not be paid. "
            f"Repeat it with the key {self._key}: it cannot be paid twice.",
        )


def connect(home: str) -> socket.socket:
    connection = socket.socket(socket.AF_UNIX)
    try:
        connection.connect(os.path.realpath(os.path.join(home, SOCKET_NAME)))
    except OSError as error:
        connection.close()
        raise CorralError(
            "no_daemon",
            f"No daemon answers in {home} ({error.strerror}), so nothing was done. "
            "Start it with `corral-agent run`, or set CORRAL_AGENT_HOME to its home.",
        ) from None
    return connection
