"""A strict stand-in for 0G's indexer and two shards. It takes only data that anvil saw paid for."""

import base64
from contextlib import asynccontextmanager

from aiohttp import web
from eth_abi import decode
from eth_hash.auto import keccak

PRICE = 1000
FLOW = f"0x{PRICE:040x}"
_ANSWERS_1000 = "0x6103e860005260206000f3"  # so it is its own market, at that price


def _root(level):
    while len(level) > 1:
        pairs = [level[at : at + 2] for at in range(0, len(level), 2)]
        level = [keccak(b"".join(pair)) if len(pair) == 2 else pair[0] for pair in pairs]
    return level[0]


class ZeroG:
    def __init__(self, anvil):
        self.anvil, self.files, self.calls, self._block = anvil, {}, [], 0
        anvil.call("anvil_setCode", FLOW, _ANSWERS_1000)

    def _sync(self):
        while block := self.anvil.call("eth_getBlockByNumber", hex(self._block), True):
            self._block += 1
            for tx in (tx for tx in block["transactions"] if tx["to"] == FLOW):
                assert tx["input"].startswith("0xbc8c11f8")
                kind = "((uint256,bytes,(bytes32,uint256)[]),address)"
                (((size, _, nodes), _),) = decode([kind], bytes.fromhex(tx["input"][10:]))
                chunks, root = sum(2**height for _, height in nodes), nodes[-1][0]
                assert int(tx["value"], 16) == chunks * PRICE
                for node, _ in reversed(nodes[:-1]):
                    root = keccak(node + root)
                entry = {"seq": len(self.files), "size": size, "startEntryIndex": 0}
                self.files["0x" + root.hex()] = {"tx": entry, "chunks": chunks, "parts": {}}

    def answer(self, shard, method, params):
        self.calls.append((method, params))
        self._sync()
        nodes = [
            {"url": f"{self.url}/{n}", "config": {"shardId": n, "numShard": 2}} for n in (0, 1)
        ]
        match method, params:
            case "indexer_getShardedNodes", []:
                return {"trusted": nodes, "discovered": []}
            case "indexer_getFileLocations", [root]:
                return nodes if root in self.files else None
            case "zgs_getStatus", []:
                return {"networkIdentity": {"chainId": 31337, "flowAddress": FLOW}}
            case "zgs_getFileInfo", [root, bool()]:
                file = self.files.get(root)
                held = file and sum(map(len, file["parts"].values()))
                return file and {"tx": file["tx"], "finalized": held >= file["tx"]["size"]}
            case "zgs_uploadSegmentsByTxSeq", [[segment], seq]:
                assert segment["index"] % 2 == shard
                return self._take(segment, seq)
            case "zgs_downloadSegmentByTxSeq", [seq, first, end]:
                part = list(self.files.values())[seq]["parts"][first // 1024]
                assert first // 1024 % 2 == shard and len(part) == 256 * (end - first)
                return base64.b64encode(part).decode()
        raise AssertionError(method)

    def _take(self, segment, seq):
        file, part = self.files[segment["root"]], base64.b64decode(segment["data"])
        assert (seq, segment["fileSize"]) == (file["tx"]["seq"], file["tx"]["size"])
        assert len(part) % 256 == 0
        padded = part.ljust(256 * min(1024, file["chunks"] - 1024 * segment["index"]), b"\0")
        node = _root([keccak(padded[at : at + 256]) for at in range(0, len(padded), 256)])
        lemma = [bytes.fromhex(each[2:]) for each in segment["proof"]["lemma"]]
        assert node == lemma[0]
        for sibling, left in zip(lemma[1:-1], segment["proof"]["path"], strict=True):
            node = keccak(node + sibling if left else sibling + node)
        assert node == lemma[-1] == bytes.fromhex(segment["root"][2:])
        file["parts"][segment["index"]] = part


@asynccontextmanager
async def running_zero_g(anvil):
    node, application = ZeroG(anvil), web.Application()

    async def handle(request):
        call, shard = await request.json(), int(request.match_info["shard"] or -1)
        return web.json_response(
            {"id": 1, "result": node.answer(shard, call["method"], call["params"])}
        )

    application.router.add_post("/{shard:.*}", handle)
    runner = web.AppRunner(application)
    await runner.setup()
    try:
        await web.TCPSite(runner, "127.0.0.1", 0).start()
        node.url = f"http://127.0.0.1:{runner.addresses[0][1]}"
        yield node
    finally:
        await runner.cleanup()
