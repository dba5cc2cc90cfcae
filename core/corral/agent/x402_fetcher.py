"""The program that speaks HTTP for `web.fetch`. It runs as the harness's user and holds no key.

It makes one request. If that meets a charge, it can repeat it once with the daemon's signature.
"""

import sys
from contextlib import closing, suppress
from typing import Any, TypeVar

import httpx
from msgspec import convert, msgpack
from msgspec.structs import replace

from corral.agent import x402_wire as wire

T = TypeVar("T")
MAX_REDIRECTS = 5


def _hear(kind: type[T]) -> T:
    size = int.from_bytes(sys.stdin.buffer.read(wire.LENGTH_BYTES))
    return msgpack.decode(sys.stdin.buffer.read(size), type=kind)


def _say(message: wire.Reply | wire.Failure) -> None:
    sys.stdout.buffer.write(wire.framed(message))
    sys.stdout.buffer.flush()


def _follow(client: httpx.Client, request: httpx.Request) -> httpx.Response:
    """httpx would follow redirects too, but reads each one's body without a bound."""
    for _ in range(MAX_REDIRECTS + 1):
        response = client.send(request, stream=True)
        if not response.next_request:
            return response
        response.close()
        request = response.next_request
    raise httpx.TooManyRedirects(f"It redirects more than {MAX_REDIRECTS} times")


def _read(response: httpx.Response) -> wire.Reply:
    body = bytearray()
    with closing(response):
        for chunk in response.iter_raw():  # never inflated: a small reply could fill the memory
            body += chunk
            if len(body) > wire.MAX_BODY:
                break
    return wire.Reply(
        status=response.status_code,
        url=str(response.url),
        site=response.url.netloc.decode(),
        headers=dict(response.headers),
        body=bytes(body[: wire.MAX_BODY]),
        truncated=len(body) > wire.MAX_BODY,
    )


class Demand:
    """What a site asks to be paid. x402 is slow to import, so a free page goes without."""

    def __init__(self, reply: wire.Reply) -> None:
        from x402 import x402ClientSync
        from x402.http import x402HTTPClientSync

        self._http = x402HTTPClientSync(x402ClientSync())
        self._required: Any = self._http.get_payment_required_response(
            lambda name: reply.headers.get(name.lower()), reply.body
        )
        # Parts of it go back with the payment. If they cannot, that must show before signing.
        self._required.model_dump_json()
        self._accepted: list[Any] = []
        self.offers: list[wire.Offer] = []
        for accepted in self._required.accepts:
            with suppress(ValueError, KeyError):
                if len(self.offers) < wire.MAX_OFFERS and (offer := self._offer(accepted)):
                    self._accepted.append(accepted)
                    self.offers.append(offer)

    def _offer(self, accepted: Any) -> wire.Offer | None:
        extra = accepted.extra or {}
        if accepted.scheme != "exact" or extra.get("assetTransferMethod", "eip3009") != "eip3009":
            return None
        if self._required.x402_version == 1:
            from x402.mechanisms.evm.v1.utils import get_evm_chain_id

            chain_id = get_evm_chain_id(accepted.network)
        else:
            chain_id = int(accepted.network.removeprefix("eip155:"))
        fields = {
            "chain_id": chain_id,
            "token": accepted.asset,
            "amount": accepted.get_amount(),
            "payee": accepted.pay_to,
            "seconds": accepted.max_timeout_seconds,
            "name": extra["name"],
            "version": extra.get("version", "1"),
        }
        return convert(fields, wire.Offer)

    def headers(self, paying: wire.Paying) -> dict[str, str]:
        from x402.schemas import PaymentPayload, PaymentPayloadV1

        required, accepted = self._required, self._accepted[paying.offer]
        signed = {"authorization": paying.authorization, "signature": paying.signature}
        return self._http.encode_payment_signature_header(
            PaymentPayloadV1(scheme=accepted.scheme, network=accepted.network, payload=signed)
            if required.x402_version == 1
            else PaymentPayload(
                payload=signed,
                accepted=accepted,
                resource=required.resource,
                extensions=required.extensions,
            )
        )


def _fetch(client: httpx.Client) -> None:
    asked = _hear(wire.Request)
    request = client.build_request(
        asked.method, asked.url, headers=asked.headers, content=asked.body
    )
    response = _follow(client, request)
    reply, charge = _read(response), None
    if reply.status == httpx.codes.PAYMENT_REQUIRED:
        with suppress(ValueError, AttributeError, RecursionError):  # a 402 that is not x402's
            charge = Demand(reply)
    _say(replace(reply, offers=charge.offers if charge else None))
    if charge:
        # Only whoever asked for the signature gets it: no redirect is followed from here.
        response.request.headers.update(charge.headers(_hear(wire.Paying)))
        _say(_read(client.send(response.request, stream=True)))


def main() -> None:
    try:
        # The daemon keeps the time, for the whole of each exchange.
        with httpx.Client(headers={"Accept-Encoding": "identity"}, timeout=None) as client:
            _fetch(client)
    except (httpx.HTTPError, httpx.InvalidURL, ValueError, OverflowError) as error:
        # The text of a header that cannot be sent may be a secret.
        told = "" if isinstance(error, httpx.LocalProtocolError) else str(error)
        _say(wire.Failure((told or type(error).__name__)[:255]))


if __name__ == "__main__":
    main()
