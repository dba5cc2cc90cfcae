"""Running, adding and removing a skill."""

import shlex

from corral.model.errors import CorralError
from corral.model.nesting import decode_shallow
from corral.model.text import parse_duration, visible
from corral.owner import skills
from corral.protocol import forms
from corral_desktop import wording
from corral_desktop.dialogs.base import Answers, Field, Form
from corral_desktop.session import Session

_SHOWN = 16_000  # characters of a result


def _field(field: forms.Field, text: str) -> Field:
    choices = ("yes", "no") if field.kind is forms.Kind.BOOLEAN else field.choices
    default = visible(field.default)
    blank = "Choose" if field.required else f"Default ({default})" if default else "Not set"
    options = (wording.option("", blank), *(wording.option(c, visible(c)) for c in choices))
    return Field(
        visible(field.label) + ("" if field.required else " (optional)"),
        visible(field.description[:500]),
        text,
        default or ("JSON" if field.kind is forms.Kind.JSON else ""),
        options if choices else (),
    )


def run(session: Session, agent_id: str, skill: skills.Form, typed: dict[str, str]) -> None:
    """`typed` outlives the dialog and is emptied by a success, so that a retry pays only once."""
    typed |= skill.blank() | typed
    names = [field.name for field in skill.fields]

    async def work(answers: Answers) -> str:
        values = dict(zip(names, answers.texts, strict=True))
        typed.update(values)
        answers.progress("Running it")
        text = (await skills.run(session.owner, agent_id, skill, values)).text
        typed.clear()
        cut = "\n[The rest is left out]" if len(text) > _SHOWN else ""
        form.show(output=visible(text[:_SHOWN], lines=True).rstrip() + cut)
        return "The skill ran."

    form = Form(
        session,
        work,
        title=f"Run {visible(skill.skill.name[:80])}",
        text=visible(" ".join(skill.skill.description.split())),
        fields=tuple(_field(field, typed[field.name]) for field in skill.fields),
        action="Run skill",
    )
    form.open()


def add(session: Session, agent_id: str) -> None:
    async def work(answers: Answers) -> None:
        name, kind, line, description, schema, timeout = (text.strip() for text in answers.texts)
        try:
            how = {kind: shlex.split(line) if kind == "command" else line}
        except ValueError:
            raise CorralError("bad_skill", "The command has an unclosed quote. Close it.") from None
        try:
            rules = decode_shallow(schema.encode()) if schema else None
        except ValueError as error:
            raise CorralError("bad_skill", f"The schema cannot be read: {error}.") from None
        answers.progress("Trying it on the agent's machine")
        await skills.add(
            session.owner,
            agent_id,
            name=name,
            description=description,
            schema=rules,
            timeout=parse_duration(timeout),
            **how,
        )

    kinds = (
        wording.option("command", "A command: it reads JSON, and prints its result"),
        wording.option("function", "A Python function, as module:name"),
    )
    Form(
        session,
        work,
        title="Add a skill",
        fields=(
            Field("Name", "A name that you have used replaces that skill."),
            Field("Kind", text="command", options=kinds),
            Field("Command or function", placeholder="df -h ."),
            Field("Description", "The agent chooses skills by this."),
            Field("Schema (optional)", "JSON Schema of its arguments. A function brings its own."),
            Field("Stop it after", text="1 minute"),
        ),
        action="Add skill",
    ).open()


def remove(session: Session, agent_id: str, name: str) -> None:
    async def work(_answers: Answers) -> None:
        await skills.remove(session.owner, agent_id, name)

    Form(
        session,
        work,
        title=f"Remove {visible(name[:80])}?",
        text="The agent can no longer use it. Its program stays on the machine.",
        action="Remove skill",
        tone="danger",
    ).open()
