# pragma version ^0.4.3
# One stand-in for each of Kairence's contracts, and for Multicall3. Its code is put at their addresses.

struct Call:
    target: address
    allowFailure: bool
    callData: Bytes[68]

struct Result:
    success: bool
    returnData: Bytes[256]

event Entry:
    agentToken: indexed(address)
    author: indexed(address)
    arweaveId: bytes32

isAgent: public(HashMap[address, bool])
agent: public(HashMap[address, address])
safes: HashMap[address, address]
name: public(String[64])
symbol: public(String[32])
human: public(address)
balanceOf: public(HashMap[address, uint256])
dailyLimit: public(HashMap[address, uint256])
drawn: HashMap[address, HashMap[uint256, uint256]]


@external
def register(token: address, signer: address, safe: address):
    self.isAgent[token] = True
    self.agent[token] = signer
    self.safes[token] = safe


@external
@view
def safe(token: address) -> address:
    assert self.safes[token] != empty(address)
    return self.safes[token]


@external
def describe(name: String[64], symbol: String[32]):
    self.name = name
    self.symbol = symbol
    self.human = msg.sender


@external
def mint(to: address, amount: uint256):
    self.balanceOf[to] += amount


@external
def setDailyLimit(asset: address, amount: uint256):
    self.dailyLimit[asset] = amount


@external
def withdraw(asset: address, amount: uint256):
    self.drawn[asset][block.timestamp // 86400] += amount


@external
@view
def remainingToday(asset: address) -> uint256:
    return self.dailyLimit[asset] - self.drawn[asset][block.timestamp // 86400]


@external
def post(agentToken: address, arweaveId: bytes32):
    log Entry(agentToken=agentToken, author=msg.sender, arweaveId=arweaveId)


@external
def aggregate3(calls: DynArray[Call, 32]) -> DynArray[Result, 32]:
    results: DynArray[Result, 32] = []
    for each: Call in calls:
        success: bool = False
        data: Bytes[256] = b""
        success, data = raw_call(each.target, each.callData, max_outsize=256, revert_on_failure=False)
        assert success or each.allowFailure
        results.append(Result(success=success, returnData=data))
    return results


@external
@view
def getEthBalance(account: address) -> uint256:
    return account.balance


@external
@view
def getBlockNumber() -> uint256:
    return block.number


@external
@view
def getCurrentBlockTimestamp() -> uint256:
    return block.timestamp
