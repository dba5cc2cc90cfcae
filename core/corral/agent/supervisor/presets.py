"""What Corral knows of the harnesses that it has a preset for. Paths are inside the workspace."""

from dataclasses import dataclass, field


@dataclass(frozen=True)
class Recipe:
    command: str = ""
    wake_command: str = ""
    home: str = ""
    home_variable: str = ""
    soul: str = "SOUL.md"
    env: dict[str, str] = field(default_factory=dict)


RECIPES = {
    "none": Recipe(),
    "custom": Recipe(),
    "hermes": Recipe(
        command="exec hermes gateway run",
        # Not `hermes -z`: that turns Hermes's own approvals off, and does not wait for MCP tools.
        wake_command='exec hermes chat --quiet --query="$(cat)"',
        home=".hermes",
        home_variable="HERMES_HOME",
        soul=".hermes/SOUL.md",
    ),
    "openclaw": Recipe(
        command="exec openclaw gateway run --allow-unconfigured",
        wake_command='file=$(mktemp) && trap \'rm -f "$file"\' EXIT && cat > "$file" && '
        'openclaw agent --agent main --message-file "$file"',
        home=".openclaw",
        home_variable="OPENCLAW_STATE_DIR",
        soul=".openclaw/workspace/SOUL.md",
        env={"OPENCLAW_SUPERVISOR_MODE": "external"},
    ),
}
