# pragma version 0.4.3
"""
@notice For the sandbox: as much of ENS's registry and resolver as Corral calls, in one contract.
"""

event TextChanged:
    node: indexed(bytes32)
    indexedKey: indexed(String[64])
    key: String[64]

owner: public(HashMap[bytes32, address])
resolver: public(HashMap[bytes32, address])
addr: public(HashMap[bytes32, address])
text: public(HashMap[bytes32, HashMap[String[64], String[320]]])


@deploy
def __init__():
    self.owner[empty(bytes32)] = msg.sender


@external
def setSubnodeRecord(parent: bytes32, label: bytes32, to: address, resolver: address, ttl: uint64):
    assert msg.sender == self.owner[parent]
    node: bytes32 = keccak256(concat(parent, label))
    self.owner[node] = to
    self.resolver[node] = resolver


@external
def setOwner(node: bytes32, to: address):
    assert msg.sender == self.owner[node]
    self.owner[node] = to


@external
def setAddr(node: bytes32, addr: address):
    assert msg.sender == self.owner[node]
    self.addr[node] = addr


@external
def setText(node: bytes32, key: String[64], text: String[320]):
    assert msg.sender == self.owner[node]
    self.text[node][key] = text
    log TextChanged(node=node, indexedKey=key, key=key)


@external
def multicall(calls: DynArray[Bytes[576], 16]):
    for call: Bytes[576] in calls:
        raw_call(self, call, is_delegate_call=True)
