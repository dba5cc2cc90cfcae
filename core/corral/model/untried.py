"""The adapters that have only ever met a stand-in. docs/networks.md says what each has met."""

_UNTRIED = {
    "akash": "Akash",
    "arweave": "Arweave",
    "codex": "Logos Storage",
    "dstack": "dstack",
    "evernode": "Evernode",
    "hardware": "a Trezor or a Ledger",
    "kairence": "Kairence",
    "lez": "the Logos Execution Zone",
    "waku": "Logos Messaging",
}


def untried(adapter: str) -> str:
    """What the window and the CLI say wherever it can be chosen. Empty for any other adapter."""
    if name := _UNTRIED.get(adapter):
        return f"Corral has never run against {name} itself, only a stand-in. Start small."
    return ""
