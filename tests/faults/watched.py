"""`python -m faults.watched MODULE ARGUMENTS`: runs it, and logs each refused write."""

import os
import runpy
import signal
import sys

REFUSED = "A write was refused."

if __name__ == "__main__":
    signal.signal(signal.SIGXFSZ, lambda *_: os.write(2, f"{REFUSED}\n".encode()))
    del sys.argv[0]
    runpy.run_module(sys.argv[0], run_name="__main__", alter_sys=True)
