# pragma version 0.4.3
"""
@title Corral factory, version 1
@notice Creates wallets and lists them by owner, with each owner's devices and encrypted fleet
        record, so that the owner's key alone leads to everything. Nobody administers it.
"""

import authority

interface Wallet:
    def manage(
        actions: DynArray[authority.Action, authority.MAX_ACTIONS], deadline: uint256,
        signature: Bytes[authority.MAX_SIGNATURE],
    ): payable
    def may_tighten(who: address) -> bool: view
    def freeze(): nonpayable

VERSION: public(constant(uint256)) = 1
PAGE: constant(uint256) = 128
MAX_ASSETS: constant(uint256) = 24
MAX_RECORD: constant(uint256) = 4096
# What Wallet.report returns at most: 13 words, and 8 for each asset.
MAX_REPORT: constant(uint256) = 32 * (13 + 8 * MAX_ASSETS)

CREATE_TYPE: constant(bytes32) = keccak256(
    "Create(address owner,bytes32 salt,Action[] actions,uint256 deadline)Action(uint8 kind,address asset,address account,uint256 amount,uint256 cap,uint256 time)"
)
RECORD_TYPE: constant(bytes32) = keccak256(
    "Record(address owner,bytes32 page,uint256 revision,bytes data,uint256 deadline)"
)

struct Record:
    revision: uint256
    data: Bytes[MAX_RECORD]

event Listed:
    owner: indexed(address)
    wallet: address

event DeviceSet:
    owner: indexed(address)
    device: address
    allowed: bool

WALLET_BLUEPRINT: immutable(address)
SIDE_BLUEPRINT: immutable(address)

is_wallet: public(HashMap[address, bool])
created: public(HashMap[address, HashMap[bytes32, address]])
# Lists only grow. A wallet that has changed hands stays on its old owner's, so ask it who owns it.
wallet_count: public(HashMap[address, uint256])
listed: HashMap[address, HashMap[uint256, address]]
devices: public(HashMap[address, HashMap[address, bool]])
records: public(HashMap[address, HashMap[bytes32, Record]])


@deploy
def __init__(wallet_blueprint: Bytes[24576], side_blueprint: Bytes[4096]):
    WALLET_BLUEPRINT = raw_create(wallet_blueprint)
    SIDE_BLUEPRINT = raw_create(side_blueprint)


@external
@payable
def create_wallet(
    owner: address, salt: bytes32, actions: DynArray[authority.Action, authority.MAX_ACTIONS],
    deadline: uint256, signature: Bytes[authority.MAX_SIGNATURE],
) -> address:
    assert self.created[owner][salt] == empty(address), "exists"
    message: bytes32 = keccak256(abi_encode(CREATE_TYPE, owner, salt, authority.hash_actions(actions), deadline))
    authority.require_owner(owner, message, deadline, signature)
    wallet: address = create_from_blueprint(
        WALLET_BLUEPRINT, owner, SIDE_BLUEPRINT, salt=keccak256(abi_encode(owner, salt))
    )
    self.created[owner][salt] = wallet
    self.is_wallet[wallet] = True
    self._list(owner, wallet)
    extcall Wallet(wallet).manage(actions, deadline, b"", value=msg.value)
    return wallet


@external
def set_record(
    owner: address, page: bytes32, revision: uint256, data: Bytes[MAX_RECORD], deadline: uint256,
    signature: Bytes[authority.MAX_SIGNATURE],
):
    """
    @param revision The one being replaced, so that two laptops never overwrite each other.
    """
    assert revision == self.records[owner][page].revision, "revision"
    message: bytes32 = keccak256(abi_encode(RECORD_TYPE, owner, page, revision, keccak256(data), deadline))
    authority.require_owner(owner, message, deadline, signature)
    self.records[owner][page].revision = revision + 1
    self.records[owner][page].data = data


@external
def freeze(wallets: DynArray[address, PAGE]):
    """
    @notice Passes over wallets that the caller may not freeze, so that they hold up no others.
    """
    for wallet: address in wallets:
        if self.is_wallet[wallet] and staticcall Wallet(wallet).may_tighten(msg.sender):
            extcall Wallet(wallet).freeze()


@external
def set_device(owner: address, device: address, allowed: bool):
    assert self.is_wallet[msg.sender], "wallet"
    self.devices[owner][device] = allowed
    log DeviceSet(owner=owner, device=device, allowed=allowed)


@external
def enlist(owner: address):
    assert self.is_wallet[msg.sender], "wallet"
    self._list(owner, msg.sender)


@internal
def _list(owner: address, wallet: address):
    self.listed[owner][self.wallet_count[owner]] = wallet
    self.wallet_count[owner] += 1
    log Listed(owner=owner, wallet=wallet)


@external
@view
def wallets(owner: address, start: uint256) -> DynArray[address, PAGE]:
    page: DynArray[address, PAGE] = []
    for index: uint256 in range(start, max(start, min(start + PAGE, self.wallet_count[owner])), bound=PAGE):
        page.append(self.listed[owner][index])
    return page


@external
@view
def survey(
    wallets: DynArray[address, PAGE], assets: DynArray[address, MAX_ASSETS]
) -> DynArray[Bytes[MAX_REPORT], PAGE]:
    """
    @return Each wallet's `report`, or nothing for one that does not answer.
    """
    question: Bytes[4 + 32 * (2 + MAX_ASSETS)] = abi_encode(assets, method_id=method_id("report(address[])"))
    reports: DynArray[Bytes[MAX_REPORT], PAGE] = []
    for wallet: address in wallets:
        answered: bool = False
        report: Bytes[MAX_REPORT] = b""
        answered, report = raw_call(
            wallet, question, max_outsize=MAX_REPORT, is_static_call=True, revert_on_failure=False
        )
        if not answered:
            report = b""
        reports.append(report)
    return reports
