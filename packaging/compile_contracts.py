"""Compile the Vyper contracts. Run it after changing one; a test holds the result to the source."""

import json
from pathlib import Path

from vyper.compiler import compile_from_file_input
from vyper.compiler.input_bundle import FilesystemInputBundle
from vyper.compiler.settings import Settings

CONTRACTS = Path(__file__).parents[1] / "resources" / "corral_resources" / "contracts"
NAMES = ("factory", "wallet", "side", "play_token", "inbox", "play_ens", "probe")
BLUEPRINTS = ("wallet", "side")
UNDEPLOYED = ("probe",)  # a node is handed their running code


def compile_contract(source: Path, *, blueprint: bool = False) -> dict[str, object]:
    """London opcodes run on every EVM chain. Without metadata, a comment changes no address."""
    bundle = FilesystemInputBundle([source.parent])
    code = "blueprint_bytecode" if blueprint else "bytecode"
    if source.stem in UNDEPLOYED:
        code = "bytecode_runtime"
    output = compile_from_file_input(
        bundle.load_file(source.name),
        input_bundle=bundle,
        settings=Settings(evm_version="london"),
        output_formats=["abi", code],
        no_bytecode_metadata=True,
    )
    return {"abi": output["abi"], "code": output[code]}


def compiled(name: str) -> str:
    contract = compile_contract(CONTRACTS / f"{name}.vy", blueprint=name in BLUEPRINTS)
    return json.dumps(contract, separators=(",", ":")) + "\n"


if __name__ == "__main__":
    for name in NAMES:
        (CONTRACTS / f"{name}.json").write_text(compiled(name), encoding="utf-8")
