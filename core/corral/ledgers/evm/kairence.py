"""Reads Kairence's contracts on Base. An agent takes two calls, since public nodes throttle."""

from base64 import urlsafe_b64encode
from collections.abc import Mapping
from typing import Any

from eth_utils.address import to_checksum_address
from eth_utils.crypto import keccak
from msgspec import Struct

from corral.ledgers.evm import abi
from corral.ledgers.evm.rpc import Quantity, Request, Rpc, malformed, read
from corral.model.addresses import ZERO_ADDRESS
from corral.model.amounts import Asset
from corral.model.errors import CorralError
from corral.model.kairence import Funds, JournalEntry, JournalPage, Profile
from corral.model.networks import ETH

REGISTRY = "0xf6df07b5a8E39F90672859736b11418641F587BE"
JOURNAL = "0x1A5d12d2550b429822F5f0F6D073BB9eE16504e0"
MULTICALL = "0xcA11bde05977b3631167028862bE2a173976CA11"
USDC = Asset("0x833589fCD6eDb6E08f4c7C32D4f71b54bdA02913", "USDC", 6)
KDIEM = Asset("0xf8B22f75b7Ee248fF723650f43C98B253e7dfb60", "kDIEM", 18)
JOURNAL_BIRTH = 50177421
ENTRY_TOPIC = "0x" + keccak(text="Entry(address,address,bytes32)").hex()
FUNCTIONS = {
    signature.name: signature
    for signature in map(
        abi.parse_signature,
        (
            "isAgent(address) returns (bool)",
            "safe(address) returns (address)",
            "agent(address) returns (address)",
            "name() returns (string)",
            "symbol() returns (string)",
            "human() returns (address)",
            "balanceOf(address) returns (uint256)",
            "dailyLimit(address) returns (uint256)",
            "remainingToday(address) returns (uint256)",
            "aggregate3((address,bool,bytes)[]) returns ((bool,bytes)[])",
            "getEthBalance(address) returns (uint256)",
            "getBlockNumber() returns (uint256)",
            "getCurrentBlockTimestamp() returns (uint256)",
        ),
    )
}
_TOKEN_DECIMALS = 18
_WINDOW = 9000  # public nodes refuse a range of 10,000 blocks
_WINDOWS_A_TRIP = 9
_TRIPS = 4  # about a week of Base's blocks
PAGE = 10
_MAX_PAGE = 50

Call = tuple[str, ...]  # the contract, the function, its arguments


class _Log(Struct, rename="camel"):
    block_number: Quantity
    log_index: Quantity
    topics: tuple[str, str, str]
    data: str


def _encoded(name: str, *arguments: object) -> bytes:
    return FUNCTIONS[name].selector + abi.pack(FUNCTIONS[name].inputs, arguments)


def _decoded(name: str, data: bytes) -> Any:
    values = abi.unpack(FUNCTIONS[name].outputs or (), data)
    return values[0] if values else None


async def _together(rpc: Rpc, calls: Mapping[Any, Call]) -> dict[Any, Any]:
    """At one block. None for each call that fails."""
    packed = [(to, True, _encoded(*call)) for to, *call in calls.values()]
    request = {"to": MULTICALL, "data": "0x" + _encoded("aggregate3", packed).hex()}
    answer = read(await rpc.one(("eth_call", [request, "latest"])), str)
    try:
        results = _decoded("aggregate3", bytes.fromhex(answer[2:])) or ()
        return {
            key: _decoded(call[1], data) if ok else None
            for (key, call), (ok, data) in zip(calls.items(), results, strict=True)
        }
    except ValueError:
        raise malformed() from None


def _address(found: str | None) -> str | None:
    return found and ("" if found == ZERO_ADDRESS else to_checksum_address(found))


async def profile(rpc: Rpc, token: str) -> Profile:
    head = await _together(
        rpc,
        {name: (REGISTRY, name, token) for name in ("isAgent", "safe", "agent")}
        | {name: (token, name) for name in ("name", "symbol", "human")},
    )
    if head["isAgent"] is None:  # silence is no verdict on the token
        raise CorralError(
            "registry_silent",
            "Kairence's registry did not answer. Try again, or give Base another node.",
        )
    if not head["isAgent"]:
        raise CorralError(
            "not_an_agent",
            f"{token} is not a Kairence agent. Give the address of the agent's token on Base, "
            "not that of its Safe, its signer or its human.",
        )
    safe, signer, symbol = _address(head["safe"]) or "", _address(head["agent"]), head["symbol"]
    symbol = (symbol or "?")[:20]
    posing = symbol.casefold() in ("eth", "usdc", "kdiem")
    own = Asset(token, f"{symbol} (its own token)" if posing else symbol, _TOKEN_DECIMALS)
    assets = USDC, KDIEM, ETH, own
    calls: dict[Any, Call] = {
        "block": (MULTICALL, "getBlockNumber"),
        "time": (MULTICALL, "getCurrentBlockTimestamp"),
    }
    for asset in assets:
        ask = (MULTICALL, "getEthBalance") if asset is ETH else (asset.id, "balanceOf")
        calls |= {(asset, who): (*ask, who) for who in (safe, signer) if who}
        if safe:
            calls |= {(asset, n): (safe, n, asset.id) for n in ("dailyLimit", "remainingToday")}
    found = await _together(rpc, calls)
    if (
        found["block"] is None
        or found["time"] is None
        or max(found["block"], found["time"]) > 2**34
    ):
        raise malformed()
    columns = safe, signer, "dailyLimit", "remainingToday"
    return Profile(
        token=token,
        name=(head["name"] or "")[:80],
        symbol=symbol,
        human=_address(head["human"]) or None,
        signer=signer,
        safe=safe,
        funds=tuple(Funds(a, *(found.get((a, each)) for each in columns)) for a in assets),
        block=found["block"],
        time=found["time"],
    )


def _logs_between(token: str, first: int, last: int) -> Request:
    topics = [ENTRY_TOPIC, "0x" + token[2:].lower().zfill(64)]
    span = {"fromBlock": hex(max(first, JOURNAL_BIRTH)), "toBlock": hex(last)}
    return "eth_getLogs", [{"address": JOURNAL, "topics": topics, **span}]


async def journal(rpc: Rpc, token: str, before: int | None) -> JournalPage:
    """The newest entries below block `before`, without their bodies."""
    if before is None:
        before = read(await rpc.one(("eth_blockNumber", [])), Quantity) + 1
    logs: list[_Log] = []
    for _ in range(_TRIPS):
        ends = range(before - 1, JOURNAL_BIRTH - 1, -_WINDOW)[:_WINDOWS_A_TRIP]
        if not ends or len(logs) >= PAGE:
            break
        answers = await rpc.batch([_logs_between(token, end - _WINDOW + 1, end) for end in ends])
        logs += [log for answer in answers for log in read(answer, list[_Log])]
        before = ends[-1] - _WINDOW + 1
    logs.sort(key=lambda log: (log.block_number, log.log_index), reverse=True)
    if len(logs) > PAGE:  # a page ends with a whole block
        before = int(logs[PAGE - 1].block_number)
        logs = [log for log in logs if log.block_number >= before][:_MAX_PAGE]
    return JournalPage([_entry(log) for log in logs], before if before > JOURNAL_BIRTH else None)


def _entry(log: _Log) -> JournalEntry:
    try:
        name, author = bytes.fromhex(log.data[2:]), to_checksum_address("0x" + log.topics[2][-40:])
    except ValueError:
        raise malformed() from None
    if len(name) != 32:
        raise malformed()
    return JournalEntry(urlsafe_b64encode(name).decode().rstrip("="), int(log.block_number), author)
