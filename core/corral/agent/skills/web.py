"""An HTTP fetch that pays x402 charges. The daemon decides and signs; it never speaks HTTP."""

import asyncio
import base64
import codecs
import hashlib
import sys
import time
from collections.abc import AsyncIterator, Iterator
from contextlib import asynccontextmanager, contextmanager
from typing import TYPE_CHECKING, Annotated

from msgspec import Meta, Struct, field, msgpack

from corral.agent import x402_wire as wire
from corral.agent.skills.contracts import Keyed, loaded_wallet
from corral.agent.skills.registry import Skill
from corral.agent.skills.wallet import shown
from corral.agent.x402 import Charge
from corral.keys.evm import EvmKey
from corral.model.amounts import Asset
from corral.model.draws import draw_id, draw_reason
from corral.model.errors import CorralError
from corral.model.spends import IN_FLIGHT, State, spend_id
from corral.model.text import parse_reason
from corral.protocol.messages import WalletSetup

if TYPE_CHECKING:
    from corral.agent.daemon import Daemon
    from corral.agent.supervisor.user import Child

MAX_AT_ONCE = 8
_METHODS = ("GET", "HEAD", "POST", "PUT", "PATCH", "DELETE")
_REPLY = msgpack.Decoder(wire.Reply | wire.Failure)
_in_hand: set[str] = set()


class Fetch(Keyed, frozen=True, kw_only=True):
    url: Annotated[str, Meta(max_length=8000, description="Starts with https:// or http://.")]
    max: Annotated[str, Meta(description='The most that you will pay for it, such as "0.05".')]
    asset: Annotated[str, Meta(description="The token to pay in.")] = "USDC"
    method: Annotated[str, Meta(description=f"One of {', '.join(_METHODS)}.")] = "GET"
    headers: Annotated[dict[str, str], Meta(max_length=100, description="To send along.")] = field(
        default_factory=dict
    )
    body: Annotated[str, Meta(description="Text to send.")] = ""
    reason: Annotated[str, Meta(max_length=1500, description="Why, for the owner to read.")] = ""
    timeout: Annotated[float, Meta(gt=0, le=300, description="Seconds for each reply.")] = 60
    wait: Annotated[
        float, Meta(ge=0, le=600, description="Seconds for the ledger to confirm the draw.")
    ] = 120


async def fetch(daemon: "Daemon", asked: Fetch) -> object:
    """Fetch a URL, and pay its x402 charge if it has one. "state" is "free" or "paid" when done.
    Over the limits it is "pending" at once: repeat the call with the same key after the owner has
    approved. "uncollected" means that the site has not taken the money: repeat it soon, or it is
    "refunded". The same key never pays twice.
    """
    wallet, book = await loaded_wallet(daemon, asked.network), daemon.charges
    lifetime, request = asked.lifetime(), _request(asked)
    asset = wallet.network.asset(asked.asset)
    most = asset.parse(asked.max, allow_zero=True)
    name = draw_id(spend_id(wallet.network.chain_id, wallet.address, asked.name))
    digest = hashlib.sha256(msgpack.encode((request.method, request.url, request.body))).hexdigest()
    with _alone(name):
        daemon.spending.expire()
        charge, drawn = book.get(name), daemon.journal.by_key(asked.name)
        if (drawn and not charge) or (
            charge and (charge.request, charge.asset.id) != (digest, asset.id)
        ):
            raise CorralError(
                "key_reused",
                "This key already stands for something else. Nothing was paid now; use a new key.",
            )
        if charge and drawn:
            await daemon.spending.wait(name, lambda now: now not in IN_FLIGHT, asked.wait)
            known = await _outcome(daemon, charge)
            if known["state"] != "uncollected":
                return known
        async with _fetcher(daemon) as child:
            reply = await _exchange(child, request, asked.timeout, "Nothing was paid now.")
            if reply.offers is None:
                if charge and drawn:
                    return await _outcome(daemon, charge, reply)
                return {"state": "free", "payment": None, "response": _response(reply)}
            place, offer = _choose(reply.offers, wallet, asset, most, charge)
            charge = charge or Charge(
                id=name,
                network=wallet.network.name,
                request=digest,
                asset=asset,
                amount=int(offer.amount),
                payee=wallet.network.payee(offer.payee, wallet.address),
                domain=(offer.name, offer.version),
                secret=EvmKey.generate().secret,
            )
            if not drawn:
                reason = draw_reason(charge.payee, reply.site, parse_reason(asked.reason))
                await book.draw(charge, asked.name, reason, lifetime)
            drawn = await daemon.spending.wait(name, lambda now: now not in IN_FLIGHT, asked.wait)
            if drawn.spend.state is not State.SETTLED:
                return await _outcome(daemon, charge)
            paying = wire.Paying(place, *await book.authorize(name, offer.seconds))
            doubt = "The charge may have been paid. Repeat this with the same key to find out."
            reply = await _exchange(child, paying, asked.timeout, doubt)
        return await _outcome(daemon, charge, reply)


def _request(asked: Fetch) -> wire.Request:
    method, url = asked.method.strip().upper(), asked.url.strip()
    if not url.lower().startswith(("https://", "http://")):
        raise CorralError("bad_url", "A URL starts with https:// or http://. Nothing was fetched.")
    if method not in _METHODS:
        raise CorralError("bad_arguments", f"The method is one of {', '.join(_METHODS)}.")
    return wire.Request(method, url, asked.headers, asked.body.encode())


@contextmanager
def _alone(name: str) -> Iterator[None]:
    """One fetch for each key, or two could each make an account for the one charge."""
    if name in _in_hand or len(_in_hand) >= MAX_AT_ONCE:
        cause = "A fetch with this key is" if name in _in_hand else f"{MAX_AT_ONCE} fetches are"
        raise CorralError("busy", f"{cause} under way. Nothing was done now; try again shortly.")
    _in_hand.add(name)
    try:
        yield
    finally:
        _in_hand.discard(name)


@asynccontextmanager
async def _fetcher(daemon: "Daemon") -> AsyncIterator["Child"]:
    # -P: a file in the workspace that is named like a library must not be imported in its place.
    argv = [sys.executable, "-P", "-m", "corral.agent.x402_fetcher"]
    child = await daemon.harness_user.spawn(argv)
    try:
        yield child
    finally:
        await child.stop()
        child.stdin.close()


async def _exchange(child: "Child", message: Struct, seconds: float, money: str) -> wire.Reply:
    try:
        async with asyncio.timeout(seconds):
            child.stdin.write(wire.framed(message))
            size = int.from_bytes(await child.stdout.readexactly(wire.LENGTH_BYTES))
            if size > wire.MAX_FRAME:
                raise ValueError
            reply = _REPLY.decode(await child.stdout.readexactly(size))
    except TimeoutError:
        raise CorralError("timeout", f"The site took over {seconds:g} s. {money}") from None
    except (EOFError, OSError, ValueError, RecursionError):
        raise CorralError("fetch_failed", f"The site's reply could not be read. {money}") from None
    if isinstance(reply, wire.Reply):
        return reply
    raise CorralError("fetch_failed", f"The request failed. {money}", reply.cause)


def _choose(
    offers: list[wire.Offer], wallet: WalletSetup, asset: Asset, most: int, charge: Charge | None
) -> tuple[int, wire.Offer]:
    """The cheapest that this wallet can pay, or the one that the key is already bound to."""
    network = wallet.network
    fitting = [
        (place, offer)
        for place, offer in enumerate(offers)
        if (offer.chain_id, offer.token.lower()) == (network.chain_id, asset.id.lower())
        and int(offer.amount)
    ]
    if charge:
        terms = charge.amount, charge.payee.lower()
        fitting = [
            each for each in fitting if (int(each[1].amount), each[1].payee.lower()) == terms
        ]
        if not fitting:
            raise CorralError(
                "charge_changed",
                "The site now asks for another price or payee than this key stands for. Nothing "
                "was paid now, and what was drawn goes back to the wallet. Use a new key.",
            )
    if not fitting or asset == network.coin:
        raise CorralError(
            "cannot_pay",
            f"The site takes no exact payment in {asset.symbol} on {network.label} by signed "
            "transfer. Nothing was paid. Name another asset or network, if it takes one of yours.",
        )
    place, offer = min(fitting, key=lambda each: int(each[1].amount))
    if int(offer.amount) > most:
        raise CorralError(
            "too_expensive",
            f"The site asks {asset.show(int(offer.amount))}, and you allowed {asset.show(most)}. "
            "Nothing was paid now. Raise `max` if it is worth it.",
        )
    return place, offer


async def _outcome(
    daemon: "Daemon", charge: Charge, reply: wire.Reply | None = None
) -> dict[str, object]:
    """Whether it was paid is the ledger's word, not the site's."""
    book, record = daemon.charges, daemon.journal.by_id(charge.id)
    assert record
    state = record.spend.state.value
    if record.spend.state is State.SETTLED:
        charge = book.get(charge.id) or charge
        state = "uncollected" if time.time() < charge.due else "refunding"
        try:
            standing = await book.standing(charge)
            state = "paid" if standing.paid else "refunded" if standing.refunded else state
        except CorralError:
            if not reply:
                raise
            state = "unknown"  # a page that was paid for is not lost to a silent node
    payment = shown(daemon, record) | {"to": charge.payee, "through": record.spend.payment.to}
    return {"state": state, "payment": payment, "response": _response(reply) if reply else None}


def _response(reply: wire.Reply) -> dict[str, object]:
    try:
        # Where a long text was cut, its last character may have been split.
        decoder = codecs.getincrementaldecoder("utf-8")()
        body = {"text": decoder.decode(reply.body, final=not reply.truncated)}
    except UnicodeDecodeError:
        body = {"base64": base64.b64encode(reply.body).decode()}
    head = {"status": reply.status, "url": reply.url, "headers": reply.headers}
    return head | body | {"truncated": reply.truncated}


SKILLS = [Skill("web.fetch", Fetch, fetch)]
