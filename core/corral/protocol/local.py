"""How a harness reaches its daemon: one line of JSON each way, over a Unix socket.

Only the standard library, since every run of `corral-agent` pays for what this imports.
"""

import os

LOCAL_VERSION = 1
MAX_LINE = 2**20
SOUL_NAME = "soul.md"
SOCKET_NAME = "agent.sock"
STATE_NAME = "state"
WORKSPACE_NAME = "workspace"
PID_NAME = "keep.pid"
CRON_FILE = "cron.tab"  # these two are in the workspace
WAKE_FILE = "wake.tab"


def agent_home() -> str:
    if home := os.environ.get("CORRAL_AGENT_HOME"):
        return os.path.abspath(os.path.expanduser(home))
    from platformdirs import user_data_dir

    return user_data_dir("corral-agent", appauthor=False)
