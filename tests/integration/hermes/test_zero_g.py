import pytest

from corral.hermes.blobs import Blobs
from corral.model.errors import CorralError
from corral.stores.zero_g import ZeroGStore, submission
from corral.stores.zero_g_tree import Tree
from support.zero_g import FLOW, running_zero_g


def content(size):
    return bytes(at % 251 + 1 for at in range(size))


def test_roots_nodes_proofs_and_the_payment(vectors):
    for case in vectors["0g-roots"]["cases"]:
        tree, proof = Tree(content(case["size"])), case["lastSegmentProof"]
        assert (tree.root, tree.chunks) == (case["root"], case["paddedChunks"])
        assert [{"root": "0x" + r.hex(), "height": h} for r, h in tree.nodes()] == case["nodes"]
        assert tree.proof(proof.pop("index")) == proof
    submit = vectors["0g-trace"]["submit"]
    paid = submission(FLOW, Tree(content(600)), 600, submit["from"], 1000)
    assert ("0x" + paid.data.hex(), paid.value) == (submit["calldata"], submit["value"])


async def test_our_requests_are_the_official_clients(town, vectors):
    trace = vectors["0g-trace"]
    async with running_zero_g(town.anvil) as node, ZeroGStore(node.url, town.holder) as store:
        assert await store.get(await store.put("a", content(600))) == content(600)
    theirs = [(c["method"], c.get("params", [])) for c in trace["upload"] + trace["download"]]
    assert all(call in theirs for call in node.calls)


async def test_shards_repeats_and_a_node_that_lies(town):
    async with running_zero_g(town.anvil) as node, ZeroGStore(node.url, town.holder) as store:
        blobs, data = Blobs(store), content(600_000)
        root = await blobs.put(data)
        paid = town.anvil.call("eth_blockNumber")
        assert await blobs.put(data) == root and town.anvil.call("eth_blockNumber") == paid
        assert await blobs.get(root) == data
        node.files[root]["parts"][1] = bytes(256 * 1024)
        for address, code in ((root, "store_failed"), ("0x" + "11" * 32, "blob_missing")):
            with pytest.raises(CorralError) as refusal:
                await store.get(address)
            assert refusal.value.code == code
