# pragma version 0.4.3
"""
@notice Announces mail, with the interface of Hermes's inbox. Anyone may post, and nothing here is
        to be believed: a reader trusts only the signed envelope that `rootHash` leads to.
"""

event Message:
    toNode: indexed(bytes32)
    sender: indexed(address)
    replyTo: indexed(bytes32)
    rootHash: bytes32
    timestamp: uint256


@external
def send(toNode: bytes32, rootHash: bytes32):
    self._announce(toNode, empty(bytes32), rootHash)


@external
def reply(toNode: bytes32, replyTo: bytes32, rootHash: bytes32):
    assert replyTo != empty(bytes32)
    self._announce(toNode, replyTo, rootHash)


@internal
def _announce(node: bytes32, earlier: bytes32, root: bytes32):
    log Message(
        toNode=node, sender=msg.sender, replyTo=earlier, rootHash=root, timestamp=block.timestamp
    )
