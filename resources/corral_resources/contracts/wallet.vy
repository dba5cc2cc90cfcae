# pragma version 0.4.3
"""
@title Corral wallet, version 1
@notice Holds one agent's funds. Its signer spends within limits; anything else takes the owner.
@dev Unaudited. Not upgradeable, and without delegatecall. Every payment consumes its id and its
     budget before it calls out, so a payee that calls back finds both gone.
"""

import assets
import authority
import budget

initializes: budget

interface Factory:
    def devices(owner: address, device: address) -> bool: view
    def set_device(owner: address, device: address, allowed: bool): nonpayable
    def enlist(owner: address): nonpayable

interface Side:
    def run(asset: address, amount: uint256, target: address, data: Bytes[MAX_CALL]): nonpayable
    def collect(asset: address): nonpayable

MAX_CALL: constant(uint256) = 24576
MAX_ASSETS: constant(uint256) = 24
MAX_IDS: constant(uint256) = 256
MAX_PAYEES: constant(uint256) = 256
# What `report` lets one token burn, so that it leaves gas for the rest.
BALANCE_GAS: constant(uint256) = 200_000
# The budget that fees are drawn from. No token lives at this address.
FEES: constant(address) = 0x0000000000000000000000000000000000000FEE

# Kinds of authority.Action, with the fields that each reads.
SET_LIMIT: constant(uint8) = 1  # asset; amount a payment; cap a period; time: the period
RAISE_LIMIT: constant(uint8) = 2  # asset; amount a payment; cap a period; time: when it lapses
ALLOW_LIST: constant(uint8) = 3  # amount: on or off
PAYEE: constant(uint8) = 4  # account; amount: listed or not
FREEZE: constant(uint8) = 5
UNFREEZE: constant(uint8) = 6
SET_SIGNER: constant(uint8) = 7  # account; amount: its fee float; cap: the epoch that it ends
WITHDRAW: constant(uint8) = 8  # asset; account; amount, the largest meaning everything
PROPOSE_OWNER: constant(uint8) = 9  # account
ACCEPT_OWNER: constant(uint8) = 10  # first in a batch of the proposed owner's
ARM: constant(uint8) = 11  # account: the starter; asset; amount: reserve; cap: bounty; time: stale after
DEVICE: constant(uint8) = 12  # account; amount: coin for its fees; cap: allowed or not
COLLECT: constant(uint8) = 13  # asset, from the side account
CANCEL: constant(uint8) = 14  # amount: the id

APPROVAL_TYPE: constant(bytes32) = keccak256(
    "Approval(bytes32 id,address asset,uint256 amount,address payee,uint256 deadline,uint256 era)"
)
CALL_TYPE: constant(bytes32) = keccak256(
    "Call(bytes32 id,address asset,uint256 amount,address target,bytes data,uint256 deadline,uint256 era)"
)
BATCH_TYPE: constant(bytes32) = keccak256(
    "Batch(Action[] actions,uint256 nonce,uint256 deadline,uint256 era)Action(uint8 kind,address asset,address account,uint256 amount,uint256 cap,uint256 time)"
)

# The parts of `mode`. They share a slot, since every payment reads them all.
SIGNER: constant(uint256) = 2**160 - 1
FROZEN: constant(uint256) = 2**160
LISTED_ONLY: constant(uint256) = 2**161
ARMED: constant(uint256) = 2**162

struct Status:
    owner: address
    signer: address
    frozen: bool
    allow_list: bool
    epoch: uint256
    era: uint256
    nonce: uint256
    signer_float: uint256
    last_pulse: uint256
    block: uint256
    time: uint256

struct Holding:
    balance: uint256
    limit: budget.Limit
    spent: uint256
    reserve: uint256
    raised_until: uint256
    unraised: uint256  # the limit without its raise, packed as budget.limits has it

struct Restart:
    starter: address
    asset: address
    reserve: uint256
    bounty: uint256
    stale_after: uint256

event Paid:
    id: indexed(bytes32)
    asset: address
    payee: address
    amount: uint256

event Cancelled:
    id: indexed(bytes32)

event Refuelled:
    amount: uint256

# What the owner or a restart sent out. With Paid and Refuelled, that is every outflow.
event Sent:
    asset: address
    to: address
    amount: uint256

event Frozen:
    by: address

event Restricted:
    by: address

event SignerChanged:
    signer: address
    epoch: uint256

event Managed:
    action: authority.Action

event Restarted:
    starter: address
    bounty_to: address

FACTORY: public(immutable(address))
SIDE_BLUEPRINT: immutable(address)

owner: public(address)
proposed_owner: public(address)
mode: uint256
epoch: public(uint256)
# By epoch, so that a checkpoint from before a rotation can be verified without old logs.
signers: public(HashMap[uint256, address])
# Part of everything that the owner signs, so raising it voids every signature that is out.
era: public(uint256)
nonce: public(uint256)
# id -> hash of the terms (192 bits; zero if cancelled) | block number (64)
used: public(HashMap[bytes32, uint256])
# The allow-list, and where in it each payee stands, counted from one.
listed: DynArray[address, MAX_PAYEES]
places: HashMap[address, uint256]
side: public(address)
last_pulse: public(uint256)
checkpoint: public(Bytes[256])
restart_terms: public(Restart)
reserved: HashMap[address, uint256]


@deploy
def __init__(owner: address, side_blueprint: address):
    FACTORY = msg.sender
    SIDE_BLUEPRINT = side_blueprint
    self.owner = owner


@external
@payable
def __default__():
    assert len(msg.data) == 0


# Paying


@external
def spend(id: bytes32, asset: address, amount: uint256, payee: address):
    mode: uint256 = self.mode
    assert convert(msg.sender, uint256) == mode & SIGNER, "signer"
    assert mode & LISTED_ONLY == 0 or self.places[payee] != 0, "not listed"
    self._consume(id, asset, amount, payee, empty(bytes32))
    budget.charge(asset, amount)
    self._pay(asset, amount, payee)


@external
def pay_approved(
    id: bytes32, asset: address, amount: uint256, payee: address, deadline: uint256,
    signature: Bytes[authority.MAX_SIGNATURE],
):
    """
    @notice Anyone may relay an approval. It uses none of the signer's budget.
    """
    self._consume(id, asset, amount, payee, empty(bytes32))
    message: bytes32 = keccak256(abi_encode(APPROVAL_TYPE, id, asset, amount, payee, deadline, self.era))
    authority.require_signed(self.owner, message, deadline, signature)
    self._pay(asset, amount, payee)


@external
@nonreentrant
def call_approved(
    id: bytes32, asset: address, amount: uint256, target: address, data: Bytes[MAX_CALL],
    deadline: uint256, signature: Bytes[authority.MAX_SIGNATURE],
):
    call: bytes32 = keccak256(data)
    self._consume(id, asset, amount, target, call)
    message: bytes32 = keccak256(abi_encode(CALL_TYPE, id, asset, amount, target, call, deadline, self.era))
    authority.require_signed(self.owner, message, deadline, signature)
    if self.side == empty(address):
        self.side = create_from_blueprint(SIDE_BLUEPRINT)
    # Earlier calls may have left some of the asset there, which this one must not reach.
    extcall Side(self.side).collect(asset)
    self._release(asset, amount, self.side)
    extcall Side(self.side).run(asset, amount, target, data)


@external
def refuel(amount: uint256):
    assert msg.sender == self._signer(), "signer"
    assert self.mode & FROZEN == 0, "frozen"
    budget.charge(FEES, amount)
    log Refuelled(amount=amount)
    self._release(empty(address), amount, msg.sender)


@internal
def _consume(id: bytes32, asset: address, amount: uint256, to: address, call: bytes32):
    assert self.used[id] == 0, "used"
    assert self.mode & FROZEN == 0, "frozen"
    terms: uint256 = convert(keccak256(abi_encode(asset, amount, to, call)), uint256)
    self.used[id] = (terms >> 64) << 64 | block.number
    log Paid(id=id, asset=asset, payee=to, amount=amount)


@internal
def _pay(asset: address, amount: uint256, payee: address):
    assert amount != 0 and payee not in [empty(address), asset, self], "payment"
    self._release(asset, amount, payee)


@internal
def _release(asset: address, amount: uint256, to: address):
    if self.mode & ARMED != 0:
        reserve: uint256 = self.reserved[asset]
        if reserve != 0 and amount != 0:
            held: uint256 = assets.held(asset)
            assert held != assets.UNKNOWN and held >= reserve + amount, "reserve"
    assets.move(asset, to, amount)


# Tightening, which the signer and the owner's devices may do as well


@external
def freeze():
    assert msg.sender == FACTORY or self._may_tighten(msg.sender), "not allowed"
    self._freeze()


@external
def cancel(id: bytes32):
    assert self._may_tighten(msg.sender), "not allowed"
    self._cancel(id)


@external
def restrict(dropped: DynArray[address, authority.MAX_ACTIONS], on: bool):
    assert self._may_tighten(msg.sender), "not allowed"
    if on:
        self.mode |= LISTED_ONLY
    for payee: address in dropped:
        self._unlist(payee)
    log Restricted(by=msg.sender)


@external
@view
def may_tighten(who: address) -> bool:
    return self._may_tighten(who)


@internal
@view
def _may_tighten(who: address) -> bool:
    return who == self.owner or who == self._signer() or staticcall Factory(FACTORY).devices(self.owner, who)


@internal
def _freeze():
    if self.mode & FROZEN == 0:
        self.mode |= FROZEN
        self.era += 1
        log Frozen(by=msg.sender)


@internal
def _unlist(payee: address):
    place: uint256 = self.places[payee]
    if place != 0:
        last: address = self.listed.pop()
        if last != payee:
            self.listed[place - 1] = last
            self.places[last] = place
        self.places[payee] = 0


@internal
def _cancel(id: bytes32):
    assert self.used[id] == 0, "used"
    self.used[id] = block.number
    log Cancelled(id=id)


# Life


@external
def pulse(checkpoint: Bytes[256]):
    """
    @param checkpoint Where the latest one is. Empty keeps the pointer as it was.
    """
    assert msg.sender == self._signer(), "signer"
    self.last_pulse = block.timestamp
    if len(checkpoint) != 0:
        self.checkpoint = checkpoint


@external
def restart(signer: address, bounty_to: address):
    terms: Restart = self.restart_terms
    assert self.mode & ARMED != 0 and msg.sender == terms.starter, "starter"
    assert self.mode & FROZEN == 0, "frozen"
    # An owner who has taken the signer away has stopped the agent on purpose.
    assert self._signer() != empty(address), "signer"
    assert block.timestamp > self.last_pulse + terms.stale_after, "alive"
    assert signer != empty(address) and bounty_to != empty(address), "payment"
    self._disarm()
    self._set_signer(signer)
    log Restarted(starter=msg.sender, bounty_to=bounty_to)
    # A wallet that is short still gets its agent back, and pays what it has.
    self._give(terms.asset, msg.sender, min(terms.reserve, assets.held(terms.asset)))
    self._give(terms.asset, bounty_to, min(terms.bounty, assets.held(terms.asset)))
    self._give(empty(address), signer, min(budget.base(FEES).per_payment, self.balance))


@internal
def _disarm():
    self.mode &= ~ARMED
    self.reserved[self.restart_terms.asset] = 0


@internal
def _set_signer(signer: address):
    self.mode = self.mode & ~SIGNER | convert(signer, uint256)
    self.epoch += 1
    self.signers[self.epoch] = signer
    self.era += 1
    self.last_pulse = block.timestamp
    log SignerChanged(signer=signer, epoch=self.epoch)


# The owner


@external
@payable
@nonreentrant
def manage(
    actions: DynArray[authority.Action, authority.MAX_ACTIONS], deadline: uint256,
    signature: Bytes[authority.MAX_SIGNATURE],
):
    """
    @dev The lock keeps the wallet from changing hands in the middle of its old owner's batch.
    """
    accepting: bool = len(actions) != 0 and actions[0].kind == ACCEPT_OWNER
    who: address = self.proposed_owner if accepting else self.owner
    # The factory calls this once, as it creates the wallet, having checked the owner itself.
    if msg.sender != FACTORY:
        message: bytes32 = keccak256(
            abi_encode(BATCH_TYPE, authority.hash_actions(actions), self.nonce, deadline, self.era)
        )
        authority.require_owner(who, message, deadline, signature)
    self.nonce += 1
    for action: authority.Action in actions:
        log Managed(action=action)
        self._apply(action, who)


@internal
def _apply(action: authority.Action, who: address):
    if action.kind == SET_LIMIT:
        budget.set_limit(action.asset, action.amount, action.cap, action.time)
    elif action.kind == RAISE_LIMIT:
        budget.set_raise(action.asset, action.amount, action.cap, action.time)
    elif action.kind == ALLOW_LIST:
        self.mode = self.mode | LISTED_ONLY if action.amount != 0 else self.mode & ~LISTED_ONLY
    elif action.kind == PAYEE:
        if action.amount == 0:
            self._unlist(action.account)
        elif self.places[action.account] == 0:
            self.listed.append(action.account)
            self.places[action.account] = len(self.listed)
    elif action.kind == FREEZE:
        self._freeze()
    elif action.kind == UNFREEZE:
        self.mode &= ~FROZEN
    elif action.kind == SET_SIGNER:
        # Two laptops that recover the same agent at once name one signer between them.
        assert action.cap == self.epoch, "epoch"
        self._set_signer(action.account)
        self._give(empty(address), action.account, action.amount)
    elif action.kind == WITHDRAW:
        everything: bool = action.amount == max_value(uint256)
        self._give(action.asset, action.account, assets.held(action.asset) if everything else action.amount)
    elif action.kind == PROPOSE_OWNER:
        self.proposed_owner = action.account
    elif action.kind == ACCEPT_OWNER:
        assert who == self.proposed_owner and who != empty(address), "not proposed"
        self.owner = who
        self.proposed_owner = empty(address)
        self.era += 1
        extcall Factory(FACTORY).enlist(who)
    elif action.kind == ARM:
        self._disarm()
        assert max(action.amount, action.cap) <= budget.MAX_AMOUNT and action.time <= budget.MASK_32, "limit"
        self.restart_terms = Restart(
            starter=action.account, asset=action.asset, reserve=action.amount, bounty=action.cap,
            stale_after=action.time,
        )
        if action.account != empty(address):
            assert action.time != 0, "limit"
            self.mode |= ARMED
            self.reserved[action.asset] = action.amount + action.cap
    elif action.kind == DEVICE:
        extcall Factory(FACTORY).set_device(self.owner, action.account, action.cap != 0)
        self._give(empty(address), action.account, action.amount)
    elif action.kind == COLLECT:
        extcall Side(self.side).collect(action.asset)
    else:
        assert action.kind == CANCEL, "kind"
        self._cancel(convert(action.amount, bytes32))


@internal
def _give(asset: address, to: address, amount: uint256):
    if amount != 0:
        assert to not in [empty(address), asset], "payment"
        log Sent(asset=asset, to=to, amount=amount)
        assets.move(asset, to, amount)


# Reading


@external
@view
def signer() -> address:
    return self._signer()


@internal
@view
def _signer() -> address:
    return convert(self.mode & SIGNER, address)


@external
@view
def payees(payee: address) -> bool:
    return self.places[payee] != 0


@external
@view
def payee_list() -> DynArray[address, MAX_PAYEES]:
    return self.listed


@external
@view
def report(asked: DynArray[address, MAX_ASSETS]) -> (Status, DynArray[Holding, MAX_ASSETS]):
    holdings: DynArray[Holding, MAX_ASSETS] = []
    for asset: address in asked:
        limit: budget.Limit = budget.raised(asset, budget.base(asset))
        until: uint256 = budget.raises[asset].until
        holdings.append(
            Holding(
                balance=assets.held(asset, BALANCE_GAS),
                limit=limit,
                spent=budget.spent(asset, limit.period),
                reserve=self.reserved[asset],
                raised_until=until if until > block.timestamp else 0,
                unraised=budget.limits[asset],
            )
        )
    status: Status = Status(
        owner=self.owner,
        signer=self._signer(),
        frozen=self.mode & FROZEN != 0,
        allow_list=self.mode & LISTED_ONLY != 0,
        epoch=self.epoch,
        era=self.era,
        nonce=self.nonce,
        signer_float=self._signer().balance,
        last_pulse=self.last_pulse,
        block=block.number,
        time=block.timestamp,
    )
    return status, holdings


@external
@view
def outcomes(ids: DynArray[bytes32, MAX_IDS]) -> (DynArray[uint256, MAX_IDS], uint256, uint256, uint256):
    """
    @return What `used` holds for each id, then the era, block number and time that go with it.
    """
    words: DynArray[uint256, MAX_IDS] = []
    for id: bytes32 in ids:
        words.append(self.used[id])
    return words, self.era, block.number, block.timestamp
