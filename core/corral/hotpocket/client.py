"""One user's connection to one node. It speaks BSON, since a node's JSON can be malformed."""

import asyncio
import secrets
import ssl
import time
from collections.abc import Callable, Collection, Iterator
from contextlib import contextmanager, suppress
from typing import Annotated, Any, Self

import bson
import msgspec
from msgspec import Meta, Struct
from nacl.signing import SigningKey
from websockets.asyncio.client import ClientConnection, connect
from websockets.exceptions import WebSocketException

from corral.hotpocket import wire
from corral.model.clusters import DEFAULT_THRESHOLD, quorum
from corral.model.errors import CorralError
from corral.model.nesting import decode_shallow

Message = dict[str, Any]
Brief = Annotated[str, Meta(max_length=300)]
MAX_MESSAGE = 10 * 2**20
_MAX_UNREAD = 64
_INPUT_LEDGERS = 10  # how far ahead a node lets an input's last ledger lie
_MALFORMED = (ValueError, TypeError, KeyError, AttributeError)


class Status(Struct, frozen=True):
    ledger_seq_no: Annotated[int, Meta(ge=0)]
    ledger_hash: Annotated[bytes, Meta(max_length=32)]
    vote_status: Brief
    round_time: Annotated[int, Meta(ge=0, le=3_600_000)]
    current_unl: Annotated[list[Annotated[bytes, Meta(max_length=33)]], Meta(max_length=256)]
    peers: Annotated[list[Brief], Meta(max_length=256)]


class Connection:
    """A node allows each user key one connection. `open` makes one."""

    def __init__(self, socket: ClientConnection, user: SigningKey) -> None:
        self._socket = socket
        self._user = user
        self._inboxes: list[asyncio.Queue[Message | None]] = []
        self._submitting = asyncio.Lock()
        self._nonce = 0
        self._reader = asyncio.create_task(self._read())

    @classmethod
    async def open(
        cls, host: str, port: int, node_key: str, user: SigningKey, timeout: float = 5
    ) -> Self:
        """Certificates are self-signed, so the node proves `node_key` instead.

        That proof is not tied to the TLS session: send no secret unless it is encrypted apart.
        """
        tls = ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT)
        tls.check_hostname, tls.verify_mode = False, ssl.CERT_NONE
        url = f"wss://[{host}]:{port}" if ":" in host else f"wss://{host}:{port}"
        with _explained():
            async with asyncio.timeout(timeout):
                # Naming the host and port also stops a redirect from leading elsewhere.
                socket = await connect(
                    url, host=host, port=port, ssl=tls, proxy=None, max_size=MAX_MESSAGE
                )
                try:
                    await _shake_hands(socket, user, node_key)
                except BaseException:
                    socket.transport.abort()
                    raise
        return cls(socket, user)

    @property
    def closed(self) -> bool:
        return self._reader.done()

    async def close(self) -> None:
        self._socket.transport.abort()  # nodes themselves end without a close frame
        await asyncio.wait([self._reader])

    async def status(self, timeout: float = 5) -> Status:
        answer = await self._ask({"type": "stat"}, timeout, type="stat_response")
        with _explained():
            return msgspec.convert(answer, Status, builtin_types=(bytes,))

    async def read(self, content: bytes, timeout: float = 5) -> bytes:
        """The contract's first answer, on this node's word alone."""
        name = secrets.token_hex(8)
        request = {"type": "contract_read_request", "id": name, "content": content}
        answer = await self._ask(request, timeout, reply_for=name)
        with _explained():
            return msgspec.convert(answer["content"], bytes, builtin_types=(bytes,))

    async def submit(
        self,
        content: bytes,
        unl: Collection[str],
        *,
        threshold: int = DEFAULT_THRESHOLD,
        timeout: float = 60,
    ) -> list[bytes]:
        """Give the contract an input, and return its outputs once enough of `unl` signed them.

        Outputs name no input, so inputs go one at a time.
        """
        async with self._submitting:
            last = (await self.status()).ledger_seq_no + _INPUT_LEDGERS
            self._nonce = max(self._nonce + 1, time.time_ns() // 10**6)
            container = bson.encode(
                {
                    "input": content,
                    "nonce": bson.Int64(self._nonce),
                    "max_ledger_seq_no": bson.Int64(last),
                }
            )
            signature = self._user.sign(container).signature
            request = {"type": "contract_input", "input_container": container, "sig": signature}
            with _explained(), self._listening() as inbox:
                async with asyncio.timeout(timeout):
                    await self._socket.send(bson.encode(request))
                    verdict = await _next(inbox, _having(input_hash=wire.digest(signature)))
                    if verdict["status"] != "accepted":
                        raise CorralError(
                            "input_rejected",
                            "The cluster rejected the input, so it did not run. Send it again.",
                            str(verdict.get("reason"))[:100],
                        )
                    output = await _next(inbox, _having(type="contract_output"))
                signers = wire.vouching(output, wire.public_key(self._user), unl)
            if len(signers) < quorum(len(unl), threshold):
                raise CorralError(
                    "output_unproven",
                    f"Only {len(signers)} of {len(unl)} nodes signed the answer, so it was not "
                    "used. The input may have run; check the cluster before you repeat it.",
                )
            return list(output["outputs"])

    async def _ask(self, request: Message, timeout: float, **wanted: object) -> Message:
        with _explained(), self._listening() as inbox:
            async with asyncio.timeout(timeout):
                await self._socket.send(bson.encode(request))
                return await _next(inbox, _having(**wanted))

    @contextmanager
    def _listening(self) -> Iterator[asyncio.Queue[Message | None]]:
        inbox = asyncio.Queue[Message | None]()
        self._inboxes.append(inbox)
        try:
            yield inbox
        finally:
            self._inboxes.remove(inbox)

    async def _read(self) -> None:
        with suppress(WebSocketException, ValueError):
            while all(inbox.qsize() < _MAX_UNREAD for inbox in self._inboxes):
                message = wire.from_bson(await self._socket.recv(decode=False))
                for inbox in self._inboxes:
                    inbox.put_nowait(message)
        self._socket.transport.abort()
        for inbox in self._inboxes:
            inbox.put_nowait(None)


def _having(**wanted: object) -> Callable[[Message], bool]:
    return lambda message: all(message.get(name) == value for name, value in wanted.items())


async def _next(inbox: asyncio.Queue[Message | None], fits: Callable[[Message], bool]) -> Message:
    while (message := await inbox.get()) is not None:
        if fits(message):
            return message
    raise ConnectionError


async def _shake_hands(socket: ClientConnection, user: SigningKey, node_key: str) -> None:
    hello, challenge = decode_shallow(await socket.recv(decode=False)), secrets.token_hex(16)
    # The same key signs inputs, so it must not sign whatever a node chooses to send.
    if not (len(hello["challenge"]) <= 64 and hello["challenge"].isalnum()):
        raise ValueError("not a challenge")
    response = {
        "type": "user_challenge_response",
        "sig": user.sign(hello["challenge"].encode()).signature.hex(),
        "pubkey": wire.public_key(user),
        "server_challenge": challenge,
        "protocol": "bson",
    }
    await socket.send(msgspec.json.encode(response))
    proof = decode_shallow(await socket.recv(decode=False))
    signed = challenge + hello["contract_id"] + hello["contract_version"]
    if not wire.signed_by(node_key, signed.encode(), bytes.fromhex(proof["sig"])):
        raise CorralError(
            "wrong_node", "Another node answers at that address. Check the address and the key."
        )


@contextmanager
def _explained() -> Iterator[None]:
    try:
        yield
    except TimeoutError:
        raise CorralError(
            "node_silent", "The node did not answer in time. Its cluster may have halted."
        ) from None
    except (OSError, WebSocketException):
        raise CorralError(
            "node_unreachable", "The node cannot be reached. Check that it is running."
        ) from None
    except _MALFORMED:
        raise CorralError(
            "node_garbled", "What answers there is not a HotPocket 0.6 node. Check the address."
        ) from None
