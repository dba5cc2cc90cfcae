"""A py-evm chain behind JSON-RPC on loopback, for a sandbox that needs nothing but pip.

Each transaction is mined as it arrives, and every block is final.
"""

import asyncio
import time
from collections.abc import AsyncIterator, Callable
from contextlib import asynccontextmanager
from typing import Any

from aiohttp import web
from eth.vm.spoof import SpoofTransaction
from eth_tester import EthereumTester, PyEVMBackend
from eth_tester.exceptions import BlockNotFound, TransactionFailed, TransactionNotFound

from corral.tasks import Tasks

CHAIN_ID = 131277322940537  # eth-tester's
_TIP = 10**9
_IDLE_BLOCK = 5  # seconds; budgets free up and approvals lapse by the chain's clock
_CALL_GAS = 25_000_000


def _camel(name: str) -> str:
    first, *rest = name.split("_")
    return first + "".join(word.title() for word in rest)


def _outbound(value: Any) -> Any:
    match value:
        case bool():
            return value
        case int():
            return hex(value)
        case bytes():
            return "0x" + value.hex()
        case dict():
            return {_camel(name): _outbound(item) for name, item in value.items()}
        case list() | tuple():
            return [_outbound(item) for item in value]
    return value


def _block(tag: str) -> int | str:
    return int(tag, 16) if tag.startswith("0x") else "earliest" if tag == "earliest" else "latest"


class Chain:
    def __init__(self) -> None:
        self._backend = PyEVMBackend()
        self._tester = tester = EthereumTester(self._backend)
        self._methods: dict[str, Callable[..., Any]] = {
            "web3_clientVersion": lambda: "Corral sandbox",
            "net_version": lambda: str(CHAIN_ID),
            "eth_chainId": lambda: CHAIN_ID,
            "eth_accounts": tester.get_accounts,
            "eth_blockNumber": lambda: self._head.block_number,
            "eth_gasPrice": lambda: self._backend.get_base_fee("pending") + _TIP,
            "eth_maxPriorityFeePerGas": lambda: _TIP,
            "eth_getBalance": lambda who, at="latest": tester.get_balance(who, _block(at)),
            "eth_getCode": lambda who, at="latest": tester.get_code(who, _block(at)),
            "eth_getTransactionCount": lambda who, at="latest": tester.get_nonce(who, _block(at)),
            "eth_getBlockByNumber": lambda at, full=False: tester.get_block_by_number(
                _block(at), full
            ),
            "eth_getBlockByHash": tester.get_block_by_hash,
            "eth_getTransactionByHash": tester.get_transaction_by_hash,
            "eth_getTransactionReceipt": self._receipt,
            "eth_getLogs": self._logs,
            "eth_call": lambda *params: self._simulate(*params).output,
            "eth_estimateGas": self._estimate,
            "eth_sendRawTransaction": self._send_raw,
            "eth_sendTransaction": self._send,
            "evm_mine": lambda: tester.mine_blocks()[0],
            "evm_increaseTime": self._increase_time,
        }
        self._receipts: dict[str, Any] = {}

    @property
    def _head(self) -> Any:
        return self._backend.chain.get_canonical_head()

    def answer(self, request: Any) -> dict[str, Any]:
        reply = {"jsonrpc": "2.0", "id": request.get("id")}
        method = self._methods.get(request.get("method"))
        if not method:
            return reply | {"error": {"code": -32601, "message": "method not found"}}
        try:
            return reply | {"result": _outbound(method(*request.get("params", [])))}
        except (BlockNotFound, TransactionNotFound):
            return reply | {"result": None}
        except TransactionFailed as error:
            data = "0x" + error.args[0].hex()
            return reply | {"error": {"code": 3, "message": "execution reverted", "data": data}}
        except Exception as error:  # py-evm's refusals share no base class
            return reply | {"error": {"code": -32000, "message": str(error)}}

    def _simulate(
        self,
        call: dict[str, str],
        at: str = "latest",
        overrides: dict[str, dict[str, str]] | None = None,
    ) -> Any:
        """Run a call once and drop its effects. eth-tester would sign it and search for gas."""
        chain, block = self._backend.chain, _block(at)
        head = (
            self._head
            if block == "latest"
            else chain.get_canonical_block_header_by_number(block or 0)
        )
        vm = chain.get_vm(head.copy(base_fee_per_gas=0, gas_used=0))
        for address, override in (overrides or {}).items():
            if override.keys() != {"code"}:
                raise ValueError("only code can be overridden")
            vm.state.set_code(bytes.fromhex(address[2:]), bytes.fromhex(override["code"][2:]))
        sender = bytes.fromhex((call.get("from") or "0x" + "00" * 20)[2:])
        transaction = vm.create_unsigned_transaction(
            nonce=vm.state.get_nonce(sender),
            gas_price=0,
            gas=_CALL_GAS,
            to=bytes.fromhex((call.get("to") or "0x")[2:]),
            value=int(call.get("value", "0x0"), 16),
            data=bytes.fromhex((call.get("data") or call.get("input") or "0x")[2:]),
        )
        result = vm.state.apply_transaction(SpoofTransaction(transaction, from_=sender))
        if result.is_error:
            raise TransactionFailed(result.output)
        return result

    def _estimate(self, call: dict[str, str], at: str = "latest") -> int:
        used: int = _CALL_GAS - self._simulate(call, at).get_gas_remaining()
        return used * 11 // 10  # nested calls each hold a 64th back

    def _send_raw(self, raw: str) -> str:
        return self._mined(self._tester.send_raw_transaction(raw))

    def _send(self, call: dict[str, str]) -> str:
        fields = {name: call[name] for name in ("from", "to", "data") if call.get(name)}
        numbers = {"value": int(call.get("value", "0x0"), 16), "gas": self._estimate(call)}
        return self._mined(self._tester.send_transaction(fields | numbers))

    def _mined(self, tx: str) -> str:
        # Looked up now, while it is in the newest block: eth-tester searches block by block.
        receipt = self._tester.get_transaction_receipt(tx)
        self._receipts[tx] = receipt | {"logs_bloom": bytes(256)}
        return tx

    def _receipt(self, tx: str) -> Any:
        return self._receipts.get(tx.lower())

    def _logs(self, query: dict[str, Any]) -> Any:
        span = (_block(query.get(end, "latest")) for end in ("fromBlock", "toBlock"))
        return list(self._tester.get_logs(*span, query.get("address"), query.get("topics")))

    def _increase_time(self, seconds: int | str) -> None:
        seconds = int(seconds, 16) if isinstance(seconds, str) else seconds
        self._tester.time_travel(self._backend.chain.header.timestamp + seconds + 1)

    async def keep_time(self) -> None:
        while True:
            await asyncio.sleep(_IDLE_BLOCK)
            if time.time() - self._head.timestamp > _IDLE_BLOCK:
                self._tester.mine_blocks()


@asynccontextmanager
async def serving() -> AsyncIterator[str]:
    """The chain's URL."""
    chain, tasks = Chain(), Tasks()

    async def handle(request: web.Request) -> web.Response:
        try:
            body = await request.json()
            batch = isinstance(body, list)
            return web.json_response(list(map(chain.answer, body)) if batch else chain.answer(body))
        except (ValueError, AttributeError, TypeError):
            error = {"code": -32700, "message": "not a JSON-RPC request"}
            return web.json_response({"jsonrpc": "2.0", "id": None, "error": error})

    application = web.Application()
    application.router.add_post("/", handle)
    runner = web.AppRunner(application, access_log=None)
    await runner.setup()
    try:
        await web.TCPSite(runner, "127.0.0.1", 0).start()
        tasks.spawn(chain.keep_time())
        yield f"http://127.0.0.1:{runner.addresses[0][1]}"
    finally:
        await tasks.close()
        await runner.cleanup()
