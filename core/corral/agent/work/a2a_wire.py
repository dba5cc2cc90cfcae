"""A2A 1.0 objects to and from our own values. Heavy: import it after `deal.load_a2a`.

Prices travel in metadata under `PAYMENT`. Whatever reads raises `ValueError` for bad input.
"""

from collections.abc import Sequence
from typing import Any

import msgspec
from a2a.types import a2a_pb2 as a2a
from a2a.utils import signing
from cryptography.hazmat.primitives import serialization as forms
from cryptography.hazmat.primitives.asymmetric import ec
from eth_hash.auto import keccak
from google.protobuf import json_format  # type: ignore[import-untyped]

from corral import __version__
from corral.agent.work.deal import Order, Standing, Terms
from corral.hermes.bodies import MAX_TEXT
from corral.protocol.work import TaskState

PAYMENT = "urn:corral:a2a:payment:1"
BINDING = "urn:corral:a2a:hermes-mail:1"
_ALGORITHM = "ES256K"
_MAX_NOTE = 1000
Listing = tuple[str, str, Terms]  # a skill, its description and its price


def _parsed(fields: Any, message: Any) -> Any:
    try:
        return json_format.ParseDict(fields, message, ignore_unknown_fields=True)
    except (json_format.Error, TypeError, AttributeError) as error:
        raise ValueError("not A2A") from error


def _ours(holder: Any) -> dict[str, Any]:
    found = json_format.MessageToDict(holder.metadata).get(PAYMENT)
    return msgspec.convert(found, dict[str, Any])


def _text(parts: Any) -> str:
    return "\n".join(part.text for part in parts if part.text)


def _rpc(rpc_id: str | int, **fields: object) -> str:
    """`kind` marks it as meant for a program, as in Hermes's own bodies."""
    return msgspec.json.encode({"kind": "a2a", "jsonrpc": "2.0", "id": rpc_id, **fields}).decode()


def _call(rpc_id: str, method: str, params: Any) -> str:
    return _rpc(rpc_id, method=method, params=json_format.MessageToDict(params))


def refusal(rpc_id: str | int, code: int, message: str) -> str:
    return _rpc(rpc_id, error={"code": code, "message": message})


# From a buyer. A call about a task takes the task's id as its own.


def _send(task: str, text: str, **fields: Any) -> str:
    message = a2a.Message(role=a2a.ROLE_USER, parts=[a2a.Part(text=text)], **fields)
    return _call(task, "SendStreamingMessage", a2a.SendMessageRequest(message=message))


def submit(task: str, order: Order) -> str:
    ours = {PAYMENT: {"skill": order.skill, "bid": msgspec.to_builtins(order.bid)}}
    return _send(task, order.text, message_id=order.message_id, extensions=[PAYMENT], metadata=ours)


def paid(task: str) -> str:
    return _send(task, "Paid.", message_id=f"{task}-paid", task_id=task)


def cancel(task: str) -> str:
    return _call(task, "CancelTask", a2a.CancelTaskRequest(id=task))


def subscribe(task: str) -> str:
    return _call(task, "SubscribeToTask", a2a.SubscribeToTaskRequest(id=task))


def ask_card(rpc_id: str) -> str:
    return _call(rpc_id, "GetExtendedAgentCard", a2a.GetExtendedAgentCardRequest())


def read_message(params: dict[str, Any]) -> Order | str:
    """A new order, or the id of the task that the message goes on with."""
    message = _parsed(params, a2a.SendMessageRequest()).message
    if message.task_id:
        return str(message.task_id)
    if len(text := _text(message.parts)) > MAX_TEXT:
        raise ValueError("too long")
    return msgspec.convert(_ours(message) | {"message_id": message.message_id, "text": text}, Order)


# From a seller


def update(rpc_id: str | int, task: str, standing: Standing) -> str:
    ours = {"revision": str(standing.revision), "price": standing.price, "refund": standing.refund}
    body = a2a.Task(id=task, context_id=task, metadata={PAYMENT: msgspec.to_builtins(ours)})
    body.status.state = getattr(a2a, f"TASK_STATE_{standing.state.name}")
    if standing.note:
        said = body.status.message
        said.message_id, said.role = f"{task}-{standing.revision}", a2a.ROLE_AGENT
        said.parts.add(text=standing.note)
    if standing.result:
        body.artifacts.add(artifact_id="result", parts=[a2a.Part(text=standing.result)])
    return _rpc(rpc_id, result=json_format.MessageToDict(a2a.StreamResponse(task=body)))


def read_update(result: dict[str, Any]) -> Standing:
    task = _parsed(result, a2a.StreamResponse()).task
    fields = {
        "state": TaskState(a2a.TaskState.Name(task.status.state)[len("TASK_STATE_") :].lower()),
        "note": _text(task.status.message.parts)[:_MAX_NOTE],
        "result": "\n".join(_text(artifact.parts) for artifact in task.artifacts),
    }
    return msgspec.convert(_ours(task) | fields, Standing, strict=False)


# Cards. `kid` is the signer's public key, which has to lead to the address that ENS gives.


def card(name: str, secret: bytes, listings: Sequence[Listing]) -> dict[str, Any]:
    prices = {skill: msgspec.to_builtins(price) for skill, _, price in listings}
    made = a2a.AgentCard(
        name=name,
        description="An agent that takes paid tasks by Hermes mail.",
        version=__version__,
        default_input_modes=["text/plain"],
        default_output_modes=["text/plain"],
    )
    made.supported_interfaces.add(
        url=f"ens:{name}", protocol_binding=BINDING, protocol_version="1.0"
    )
    made.capabilities.streaming = True
    made.capabilities.extensions.add(uri=PAYMENT, required=True, params=prices)
    for skill, description, _ in listings:
        made.skills.add(id=skill, name=skill, description=description, tags=["paid"])
    key = ec.derive_private_key(int.from_bytes(secret), ec.SECP256K1())
    point = key.public_key().public_bytes(forms.Encoding.X962, forms.PublicFormat.UncompressedPoint)
    pem = key.private_bytes(forms.Encoding.PEM, forms.PrivateFormat.PKCS8, forms.NoEncryption())
    header: Any = {"alg": _ALGORITHM, "typ": "JOSE", "kid": point.hex()}
    signed: dict[str, Any] = json_format.MessageToDict(
        signing.create_agent_card_signer(pem, header)(made)
    )
    return signed


def card_reply(rpc_id: str | int, signed: dict[str, Any]) -> str:
    return _rpc(rpc_id, result=signed)


def read_card(fields: dict[str, Any], name: str, address: str) -> list[Listing]:
    def key_of(kid: str | None, _url: str | None) -> bytes:
        point = bytes.fromhex(str(kid))
        if "0x" + keccak(point[1:])[12:].hex() != address:
            raise ValueError("another's key")
        key = ec.EllipticCurvePublicKey.from_encoded_point(ec.SECP256K1(), point)
        return key.public_bytes(forms.Encoding.PEM, forms.PublicFormat.SubjectPublicKeyInfo)

    given = _parsed(fields, a2a.AgentCard())
    try:
        signing.create_signature_verifier(key_of, [_ALGORITHM])(given)
    except (signing.SignatureVerificationError, RecursionError) as error:
        raise ValueError("badly signed") from error
    if given.name != name:
        raise ValueError("another's card")
    ours = (each.params for each in given.capabilities.extensions if each.uri == PAYMENT)
    prices = msgspec.convert(next(map(json_format.MessageToDict, ours), {}), dict[str, Terms])
    return [(s.id, s.description, prices[s.id]) for s in given.skills if s.id in prices]
