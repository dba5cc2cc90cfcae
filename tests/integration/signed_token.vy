# pragma version 0.4.3
"""
@notice A token with EIP-3009's signed transfers, as USDC has them. Anyone can mint it.
"""

event Transfer:
    sender: indexed(address)
    receiver: indexed(address)
    value: uint256

name: public(constant(String[6])) = "Signed"
version: public(constant(String[1])) = "2"
symbol: public(constant(String[3])) = "SIG"
decimals: public(constant(uint8)) = 6
DOMAIN: constant(bytes32) = keccak256(
    "EIP712Domain(string name,string version,uint256 chainId,address verifyingContract)"
)
TRANSFER: constant(bytes32) = keccak256(
    "TransferWithAuthorization(address from,address to,uint256 value,uint256 validAfter,uint256 validBefore,bytes32 nonce)"
)

balanceOf: public(HashMap[address, uint256])
authorizationState: public(HashMap[address, HashMap[bytes32, bool]])


@external
def mint(receiver: address, amount: uint256):
    self.balanceOf[receiver] += amount


@external
def transfer(receiver: address, amount: uint256) -> bool:
    self._move(msg.sender, receiver, amount)
    return True


@external
def transferWithAuthorization(
    sender: address, receiver: address, amount: uint256, after: uint256, before: uint256,
    nonce: bytes32, v: uint8, r: bytes32, s: bytes32,
):
    assert block.timestamp > after, "authorization is not yet valid"
    assert block.timestamp < before, "authorization is expired"
    assert not self.authorizationState[sender][nonce], "authorization is used"
    domain: bytes32 = keccak256(abi_encode(DOMAIN, keccak256(name), keccak256(version), chain.id, self))
    terms: bytes32 = keccak256(abi_encode(TRANSFER, sender, receiver, amount, after, before, nonce))
    assert ecrecover(keccak256(concat(b"\x19\x01", domain, terms)), v, r, s) == sender, "invalid signature"
    self.authorizationState[sender][nonce] = True
    self._move(sender, receiver, amount)


@internal
def _move(sender: address, receiver: address, amount: uint256):
    self.balanceOf[sender] -= amount
    self.balanceOf[receiver] += amount
    log Transfer(sender=sender, receiver=receiver, value=amount)
