"""Safe's own contracts, on any test node."""

import json

from eth_abi import encode
from eth_utils import keccak, to_checksum_address

from support.anvil import TOOLS

ARTIFACTS = TOOLS / "node_modules/@safe-global/safe-contracts/build/artifacts/contracts"
ZERO = "0x" + "0" * 40
FIRST = "0x" + "1".zfill(40)  # what stands before a Safe's first owner in its list


def artifact(path):
    file = ARTIFACTS / f"{path}.sol" / f"{path.rpartition('/')[2]}.json"
    assert file.exists(), "Safe's contracts are not installed. Run the set-up command in README.md."
    return json.loads(file.read_bytes())


def _data(name, types, *values):
    return keccak(text=f"{name}({types})")[:4] + encode(types.split(","), values)


class Safe:
    def __init__(self, anvil, members, threshold, *, handler=True):
        self.anvil, self.members = anvil, list(members)
        singleton, proxies, fallback = (
            self._send(None, bytes.fromhex(artifact(path)["bytecode"][2:]))["contractAddress"]
            for path in ("Safe", "proxies/SafeProxyFactory", "handler/CompatibilityFallbackHandler")
        )
        types = "address[],uint256,address,bytes,address,address,uint256,address"
        terms = members, threshold, ZERO, b"", fallback if handler else ZERO, ZERO, 0, ZERO
        setup = _data("setup", types, *terms)
        creation = _data("createProxyWithNonce", "address,bytes,uint256", singleton, setup, 0)
        self.address = to_checksum_address(self._send(proxies, creation)["logs"][0]["address"])

    def _send(self, to, data, sender="0x" + "5afe" * 10):
        call = self.anvil.call
        call("anvil_impersonateAccount", sender)
        call("anvil_setBalance", sender, hex(10**18))
        sent = call("eth_sendTransaction", {"from": sender, "to": to, "data": "0x" + data.hex()})
        while not (receipt := call("eth_getTransactionReceipt", sent)):
            pass
        assert receipt["status"] == "0x1"
        return receipt

    def set_threshold(self, threshold):
        self._send(self.address, _data("changeThreshold", "uint256", threshold), self.address)

    def remove(self, member, threshold):
        before = [FIRST, *self.members][self.members.index(member)]
        data = _data("removeOwner", "address,address,uint256", before, member, threshold)
        self._send(self.address, data, self.address)
        self.members.remove(member)
