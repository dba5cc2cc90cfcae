"""The scripts, in the real shells."""

import shutil
import subprocess

import pytest

from corral.cli import agent, owner
from corral.cli.terminal import run

TAB = """
source ./script
read -ra COMP_WORDS <<<"$1"
COMP_CWORD=$((${#COMP_WORDS[@]} - 1))
$(complete -p "${COMP_WORDS[0]}" | sed -E 's/.*-F ([^ ]+).*/\\1/')
echo "${COMPREPLY[@]}"
"""
ASK = {
    "bash": lambda typed: ["bash", "--norc", "-c", TAB, "bash", typed],
    "fish": lambda typed: ["fish", "--no-config", "-c", f"source ./script; complete -C '{typed}'"],
}


@pytest.mark.parametrize("shell", ASK)
def test_a_shell_completes_verbs_options_choices_and_files(shell, tmp_path, capsys):
    if not shutil.which(shell):
        pytest.skip(f"needs {shell}")
    (tmp_path / "nodes.txt").touch()
    script = tmp_path / "script"
    for parser in (owner.parser(None), agent.parser()):
        assert run(parser, ["completion", shell.upper()]) == 0
    script.write_text(capsys.readouterr().out)
    for typed, expected in {
        "corral autos": "autostart",
        "corral network rem": "remove",
        "corral settings --the": "--theme",
        "corral settings --theme d": "dark",
        "corral network add base --rpc-file no": "nodes.txt",
        "corral-agent spend --rea": "--reason",
    }.items():
        env = {"PATH": "/usr/bin:/bin", "HOME": str(tmp_path), "LANG": "C.UTF-8"}
        done = subprocess.run(ASK[shell](typed), cwd=tmp_path, env=env, capture_output=True)
        assert done.stdout.decode().split()[:1] == [expected], done.stderr
