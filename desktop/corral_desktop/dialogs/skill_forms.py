"""Running, adding and removing a skill."""

import shlex

from corral.model.errors import CorralError
from corral.model.nesting import decode_shallow
from corral.model.text import parse_duration, visible
from corral.owner import skills
from corral.protocol import forms
from corral_desktop import wording
from corral_desktop.dialogs.base import Answers, Field, Form, Question
from corral_desktop.language import told, tr
from corral_desktop.session import Session

_SHOWN = 16_000  # characters of a result
_TONES = {
    skills.Standing.DONE: "ok",
    skills.Standing.OPEN: "caution",
    skills.Standing.FAILED: "danger",
}


def _field(field: forms.Field, text: str) -> Field:
    choices = ("yes", "no") if field.kind is forms.Kind.BOOLEAN else field.choices
    default = visible(field.default)
    blank = (
        tr("Choose")
        if field.required
        else tr("Default ({default})", default=default)
        if default
        else tr("Not set")
    )
    options = (wording.option("", blank), *(wording.option(c, visible(c)) for c in choices))
    return Field(
        visible(field.label)
        if field.required
        else tr("{label} (optional)", label=visible(field.label)),
        visible(field.description[:500]),
        text,
        default or ("JSON" if field.kind is forms.Kind.JSON else ""),
        options if choices else (),
    )


def run(session: Session, agent_id: str, skill: skills.Form, typed: dict[str, str]) -> None:
    """`typed` outlives the dialog and keeps its key while money may move: a retry pays once."""
    typed |= skill.blank() | typed
    names = [field.name for field in skill.fields]
    title = tr("Run {name}", name=visible(skill.skill.name[:80]))

    def question(values: dict[str, str]) -> Question:
        return Question(
            tr("Run {name}?", name=visible(skill.skill.name[:80])),
            tr(
                "It can spend {name}'s money. Within the limits, that is paid at once and cannot "
                "be taken back.",
                name=visible(session.owner.agent(agent_id).name),
            ),
            tr("Run and allow spending"),
            facts=wording.facts({visible(f.label): values[f.name] for f in skill.fields}),
        )

    async def work(answers: Answers) -> str | None:
        values = dict(zip(names, answers.texts, strict=True))
        typed.update(values)
        if skill.skill.can_spend:
            forms.arguments_from(skill.fields, values)  # a slip is refused before the question
            if not await form.confirm(question(values)):
                return None
        answers.progress(tr("Running it"))
        try:
            outcome = await skills.run(session.owner, agent_id, skill, values)
        except CorralError as error:
            if error.code != "not_paid":
                raise
            typed.pop("key", None)  # it would only ever give this failure again
            form.show(resultTone="danger")
            return told(error.code, error.message)
        (standing, words), text = outcome.verdict, outcome.text
        if standing is not skills.Standing.OPEN:
            typed.clear()
        cut = "\n" + tr("[The rest is left out]") if len(text) > _SHOWN else ""
        form.show(output=visible(text[:_SHOWN], lines=True).rstrip() + cut)
        form.show(resultTone=_TONES[standing])
        return words

    form = Form(
        session,
        work,
        title=title,
        text=visible(" ".join(skill.skill.description.split())),
        fields=tuple(_field(field, typed[field.name]) for field in skill.fields),
        action=tr("Run skill"),
    )
    form.open()


def add(session: Session, agent_id: str) -> None:
    async def work(answers: Answers) -> None:
        name, kind, line, description, schema, timeout = (text.strip() for text in answers.texts)
        try:
            how = {kind: shlex.split(line) if kind == "command" else line}
        except ValueError:
            raise CorralError(
                "bad_skill", tr("The command has an unclosed quote. Close it.")
            ) from None
        try:
            rules = decode_shallow(schema.encode()) if schema else None
        except ValueError as error:
            raise CorralError(
                "bad_skill", tr("The schema cannot be read: {error}.", error=error)
            ) from None
        answers.progress(tr("Trying it on the agent's machine"))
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
        wording.option("command", tr("A command: it reads JSON, and prints its result")),
        wording.option("function", tr("A Python function, as module:name")),
    )
    Form(
        session,
        work,
        title=tr("Add a skill"),
        fields=(
            Field(tr("Name"), tr("A name that you have used replaces that skill.")),
            Field(tr("Kind"), text="command", options=kinds),
            Field(tr("Command or function"), placeholder="df -h ."),
            Field(tr("Description"), tr("The agent chooses skills by this.")),
            Field(
                tr("Schema (optional)"),
                tr("JSON Schema of its arguments. A function brings its own."),
            ),
            Field(tr("Stop it after"), text="1 minute"),
        ),
        action=tr("Add skill"),
    ).open()


def remove(session: Session, agent_id: str, name: str) -> None:
    async def work(_answers: Answers) -> None:
        await skills.remove(session.owner, agent_id, name)

    Form(
        session,
        work,
        title=tr("Remove {name}?", name=visible(name[:80])),
        text=tr("The agent can no longer use it. Its program stays on the machine."),
        action=tr("Remove skill"),
        tone="danger",
    ).open()
