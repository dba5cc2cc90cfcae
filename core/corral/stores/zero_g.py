"""0G Storage, where Hermes peers look for blobs. An address is a root; names are not kept."""

import asyncio
import base64
import re
import time
from collections.abc import Iterable
from typing import Annotated, Any

import msgspec
from eth_abi.abi import encode
from eth_utils.address import to_checksum_address
from msgspec import Meta, Struct

from corral.ledgers.evm.contracts import Transaction
from corral.ledgers.evm.ens import function
from corral.ledgers.evm.inbox_courier import Courier
from corral.model.errors import CorralError
from corral.model.nesting import decode_shallow
from corral.model.networks import node_host
from corral.stores.interface import MAX_BLOB, Store, checked
from corral.stores.remote import Remote
from corral.stores.zero_g_tree import CHUNK, SEGMENT_CHUNKS, Tree, chunks_in

_SUBMIT = bytes.fromhex("bc8c11f8")
_SUBMISSION = "((uint256,bytes,(bytes32,uint256)[]),address)"
_MARKET = function("market", "", "address")
_PRICE = function("pricePerSector", "", "uint256")
_SYNC_SECONDS = 180
_Count = Annotated[int, Meta(ge=0)]


class _Shard(Struct, rename="camel"):
    shard_id: int
    num_shard: Annotated[int, Meta(ge=1)]


class _Node(Struct):
    url: Annotated[str, Meta(pattern="^https?://")]
    config: _Shard


class _Nodes(Struct):
    trusted: list[_Node] | None


class _Identity(Struct, rename="camel"):
    chain_id: int
    flow_address: Annotated[str, Meta(pattern=r"\A0x[0-9a-fA-F]{40}\Z")]


class _Status(Struct, rename="camel"):
    network_identity: _Identity


class _Entry(Struct, rename="camel"):
    seq: _Count
    size: _Count
    start_entry_index: _Count

    def segments_on(self, node: _Node) -> list[tuple[int, int, int]]:
        """Each one's number, its first chunk and the chunk after its last."""
        chunks, first = chunks_in(self.size), self.start_entry_index // SEGMENT_CHUNKS
        return [
            (index, start, min(chunks, start + SEGMENT_CHUNKS))
            for index, start in enumerate(range(0, chunks, SEGMENT_CHUNKS))
            if (first + index) % node.config.num_shard == node.config.shard_id
        ]


class _Info(Struct):
    tx: _Entry
    finalized: bool


class _Answer(Struct):
    result: Any = None
    error: dict[str, Any] | None = None


def submission(flow: str, tree: Tree, size: int, payer: str, price: int) -> Transaction:
    data = encode([_SUBMISSION], [((size, b"", tree.nodes()), payer)])
    return Transaction(to_checksum_address(flow), _SUBMIT + data, tree.chunks * price)


def _covering(nodes: Iterable[_Node]) -> list[_Node]:
    """One node for each shard. Nodes copy from each other."""
    return list({(n.config.shard_id, n.config.num_shard): n for n in nodes}.values())


class ZeroGStore(Store):
    """`courier` pays, on 0G's own chain. A root leaves open how many zeros a blob ends in."""

    def __init__(self, indexer: str, courier: Courier) -> None:
        self.label = f"0G at {node_host(indexer)}"
        self._indexer = indexer
        self._courier = courier
        self._http = Remote(self, "", seconds=30)  # each call names its node

    async def put(self, name: str, data: bytes) -> str:
        checked(name)
        self.check_size(len(data))
        if not data:
            raise CorralError("bad_blob", "0G cannot hold an empty blob. Give it some data.")
        tree = await asyncio.to_thread(Tree, data)
        listed = await self._call(self._indexer, _Nodes, "indexer_getShardedNodes")
        if not (nodes := _covering(listed.trusted or [])):
            raise self.error("store_unreachable", "The indexer lists no storage node.")
        if not await self._info(nodes[0], tree.root, available=False):
            await self._pay(nodes[0], tree, len(data))
        held = await asyncio.gather(*(self._upload(node, tree, data) for node in nodes))
        if len(set().union(*held)) * SEGMENT_CHUNKS < chunks_in(len(data)):
            raise self.error("store_failed", "No listed node serves one of the blob's shards.")
        return tree.root

    async def get(self, address: str) -> bytes:
        """`address` is a root, alone or as the last part of a name."""
        root = checked(address).rpartition("/")[2]
        if not re.fullmatch("0x[0-9a-f]{64}", root):
            raise self.error("blob_missing")
        nodes = await self._call(
            self._indexer, list[_Node] | None, "indexer_getFileLocations", root
        )
        failure, segments = self.error("blob_missing"), dict[int, bytes]()
        for node in nodes or []:
            try:
                info = await self._info(node, root)
                if not info or not info.finalized:
                    continue
                self.check_size(info.tx.size)
                for index, first, end in info.tx.segments_on(node):
                    if index not in segments:
                        ask = "zgs_downloadSegmentByTxSeq", info.tx.seq, first, end
                        segments[index] = await self._call(node.url, bytes, *ask)
            except CorralError as error:
                failure = error
                continue
            if len(segments) * SEGMENT_CHUNKS >= chunks_in(info.tx.size):
                data = b"".join(part for _, part in sorted(segments.items()))[: info.tx.size]
                if (await asyncio.to_thread(Tree, data)).root == root:
                    return data
                failure, segments = self.error("store_failed", "The data has another root."), {}
        raise failure

    async def close(self) -> None:
        await self._http.close()

    async def _pay(self, node: _Node, tree: Tree, size: int) -> None:
        rpc = self._courier.rpc
        identity = (await self._call(node.url, _Status, "zgs_getStatus")).network_identity
        if identity.chain_id != rpc.network.chain_id:
            raise self.error("store_failed", f"Its node serves chain {identity.chain_id}.")
        (market,) = _MARKET.result(await rpc.one(_MARKET(identity.flow_address).call()))
        (price,) = _PRICE.result(await rpc.one(_PRICE(market).call()))
        fee = submission(identity.flow_address, tree, size, self._courier.key.address, price)
        if fee.value > rpc.network.fee_cap:  # the node named the contract, and so the price
            raise CorralError(
                "fee_cap", "0G asks more than Corral's cap, so nothing was paid. Try again later."
            )
        await self._courier.send(fee)

    async def _upload(self, node: _Node, tree: Tree, data: bytes) -> set[int]:
        give_up, pause = time.monotonic() + _SYNC_SECONDS, 0.02
        while not (info := await self._info(node, tree.root)):
            if time.monotonic() > give_up:
                raise self.error("store_failed", "Its node has not seen the paid submission.")
            await asyncio.sleep(pause := min(2 * pause, 1))
        self.check_size(info.tx.size)
        spans = info.tx.segments_on(node)
        for index, first, end in [] if info.finalized else spans:
            part = data[first * CHUNK : end * CHUNK].ljust((end - first) * CHUNK, b"\0")
            segment = {"root": tree.root, "data": base64.b64encode(part).decode(), "index": index}
            segment |= {"proof": tree.proof(index), "fileSize": info.tx.size}
            await self._call(node.url, Any, "zgs_uploadSegmentsByTxSeq", [segment], info.tx.seq)
        return {index for index, _, _ in spans}

    async def _info(self, node: _Node, root: str, *, available: bool = True) -> _Info | None:
        info: _Info | None = await self._call(
            node.url, _Info | None, "zgs_getFileInfo", root, available
        )
        return info

    async def _call(self, url: str, kind: Any, method: str, *params: object) -> Any:
        request = {"jsonrpc": "2.0", "id": 1, "method": method, "params": params}
        reply = await self._http.send("POST", url, json=request, limit=MAX_BLOB)
        try:
            answer = decode_shallow(reply.body, _Answer)
            if answer.error:
                said = str(answer.error.get("message"))
                raise self.error("blob_missing" if "not found" in said else "store_failed", said)
            return msgspec.convert(answer.result, kind)
        except ValueError:
            raise self.error("store_failed", f"Its answer to {method} makes no sense.") from None
