# pragma version 0.4.3
"""
@notice How the wallet and the factory know that an owner asked for something.
"""

MAX_ACTIONS: constant(uint256) = 32
MAX_SIGNATURE: constant(uint256) = 1024

# One change that an owner makes to a wallet. wallet.vy says what each kind reads.
struct Action:
    kind: uint8
    asset: address
    account: address
    amount: uint256
    cap: uint256
    time: uint256

ACTION_TYPE: constant(bytes32) = keccak256(
    "Action(uint8 kind,address asset,address account,uint256 amount,uint256 cap,uint256 time)"
)
DOMAIN_TYPE: constant(bytes32) = keccak256(
    "EIP712Domain(string name,string version,uint256 chainId,address verifyingContract)"
)
ERC1271_YES: constant(bytes32) = 0x1626ba7e00000000000000000000000000000000000000000000000000000000


@internal
@pure
def hash_actions(actions: DynArray[Action, MAX_ACTIONS]) -> bytes32:
    hashes: DynArray[bytes32, MAX_ACTIONS] = []
    for action: Action in actions:
        hashes.append(keccak256(abi_encode(ACTION_TYPE, action)))
    # EIP-712 hashes the bare elements, so skip the length that the ABI puts first.
    return keccak256(slice(abi_encode(hashes, ensure_tuple=False), 32, 32 * len(hashes)))


@internal
@view
def require_signed(owner: address, message: bytes32, deadline: uint256, signature: Bytes[MAX_SIGNATURE]):
    assert block.timestamp <= deadline, "expired"
    domain: bytes32 = keccak256(abi_encode(DOMAIN_TYPE, keccak256("Corral"), keccak256("1"), chain.id, self))
    digest: bytes32 = keccak256(concat(b"\x19\x01", domain, message))
    # The key comes first, because an account with delegated code (EIP-7702) still has one.
    if len(signature) == 65 and owner != empty(address):
        v: uint8 = convert(slice(signature, 64, 1), uint8)
        if ecrecover(digest, v, extract32(signature, 0), extract32(signature, 32)) == owner:
            return
    assert owner.is_contract, "signature"
    answered: bool = False
    answer: Bytes[32] = b""
    answered, answer = raw_call(
        owner,
        abi_encode(digest, signature, method_id=method_id("isValidSignature(bytes32,bytes)")),
        max_outsize=32,
        is_static_call=True,
        revert_on_failure=False,
    )
    assert answered and convert(answer, bytes32) == ERC1271_YES, "signature"


@internal
@view
def require_owner(owner: address, message: bytes32, deadline: uint256, signature: Bytes[MAX_SIGNATURE]):
    """
    @notice The owner either sends the transaction, or signs and lets anyone relay it.
    """
    if msg.sender == owner:
        assert block.timestamp <= deadline, "expired"
    else:
        self.require_signed(owner, message, deadline, signature)
