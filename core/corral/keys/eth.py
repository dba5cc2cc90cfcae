"""The one way in to eth_account, which is slow to import.

It brings in py_ecc, whose import raises the recursion limit to 100,000. Deeply nested JSON from a
peer would then overflow the C stack and end the process, where it should raise RecursionError.
"""

import importlib
import sys

_limit = sys.getrecursionlimit()
importlib.import_module("py_ecc")
sys.setrecursionlimit(_limit)

from eth_account import Account  # noqa: E402
from eth_account.hdaccount import key_from_seed  # noqa: E402
from eth_account.messages import encode_typed_data  # noqa: E402

__all__ = ["Account", "encode_typed_data", "key_from_seed"]
