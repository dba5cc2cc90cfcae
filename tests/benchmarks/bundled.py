"""The bundle beside the pip install that it was built from. Build it first: packaging/bundle.py."""

import sys

from measuring import HERE, Row, command, in_turns
from starting import _fleet

sys.path.append(str(HERE.parents[1] / "packaging"))

from bundle import BUNDLED, INSTALLED, first_frame


async def rows(folder):
    if not BUNDLED.exists():
        print("No bundle is built, so none is measured.", file=sys.stderr)
        return
    home = _fleet(folder / "100", 100)
    took = in_turns(
        11, ours=lambda: first_frame(BUNDLED, home), pips=lambda: first_frame(INSTALLED, home)
    )
    work = "The bundle: start to a painted inbox, 100 agents"
    yield Row(work, took["ours"], "the pip install", took["pips"], "ms", 1.25)
    env = {"CORRAL_HOME": str(folder / "empty")}
    took = in_turns(
        11, ours=command(BUNDLED, "settings", env=env), pips=command(INSTALLED, "settings", env=env)
    )
    yield Row("The bundle: a command", took["ours"], "the pip install", took["pips"], "ms", 1.25)
