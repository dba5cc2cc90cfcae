"""The one thing that the owner's side asks of a sequencer itself."""

from msgspec import Struct

from corral.model.networks import node_host
from corral.web import Service


class _Answer(Struct):
    result: int


async def last_block(node: str) -> int:
    service = Service(f"The sequencer at {node_host(node)}", node)
    call = {"jsonrpc": "2.0", "id": 1, "method": "getLastBlockId", "params": []}
    try:
        answer: _Answer = service.read(await service.send("POST", "", json=call), _Answer)
    finally:
        await service.close()
    return answer.result
