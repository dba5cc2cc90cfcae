"""What one change would do to each of many agents, for the owner to confirm once."""

from collections import defaultdict
from collections.abc import Callable, Sequence
from typing import NamedTuple

from corral import __version__
from corral.model.errors import CorralError
from corral.model.text import plural, some
from corral.owner.bulk.orders import Job, SaveTags, SetLimits, Unfreeze, Upgrade
from corral.owner.bulk.queue import is_held
from corral.owner.context import Owner
from corral.owner.policy import applying
from corral.owner.policy.templates import Amounts, Template, known_asset
from corral.owner.records import Agent


class Group(NamedTuple):
    """Agents to which the same thing happens."""

    effect: str
    names: list[str]
    loosens: bool = False
    skipped: bool = False

    @property
    def who(self) -> str:
        return some(self.names)


class Plan(NamedTuple):
    action: str  # such as `Freeze`
    about: str
    agents: list[Agent]  # that it changes
    jobs: dict[str, Job]  # by agent id; none for a freeze
    groups: list[Group]  # those that loosen first, the skipped last

    @property
    def question(self) -> str:
        who = self.agents[0].name if len(self.agents) == 1 else f"{len(self.agents)} agents"
        return f"{self.action} {who}?"


class _Step(NamedTuple):
    effect: str
    job: Job | None = None
    loosens: bool = False


def _plan(
    action: str, about: str, agents: Sequence[Agent], step_of: Callable[[Agent], _Step | str]
) -> Plan:
    """`step_of` gives a text for an agent that is left out: the reason."""
    groups: dict[tuple[str, bool, bool], list[str]] = defaultdict(list)
    changed, jobs = [], {}
    for agent in agents:
        if isinstance(step := step_of(agent), str):
            groups[step, False, True].append(agent.name)
            continue
        groups[step.effect, step.loosens, False].append(agent.name)
        changed.append(agent)
        if step.job:
            jobs[agent.id] = step.job
    found = [Group(effect, names, *marks) for (effect, *marks), names in groups.items()]
    if not changed:
        why = "".join(f" {each.who}: {each.effect}" for each in found) or " No agent is chosen."
        raise CorralError("nothing_to_do", f"There is nothing to change.{why}")
    found.sort(key=lambda each: (each.skipped, not each.loosens, -len(each.names)))
    return Plan(action, about, changed, jobs, found)


def _fees(count: int) -> str:
    return f"It costs up to {plural(count, 'network fee')}."


def _eras(agent: Agent) -> dict[str, int]:
    return {wallet.network: wallet.view.era for wallet in agent.wallets if wallet.view}


def freeze(agents: Sequence[Agent]) -> Plan:
    """None is left out: a node that calls a wallet frozen may be wrong."""
    about = (
        "Spending stops on the ledger itself, whether or not a daemon answers. Approvals that "
        "you have signed and that are not yet paid become void."
    )
    return _plan(
        "Freeze",
        about,
        agents,
        lambda agent: _Step("Stays frozen." if agent.frozen else "Can no longer spend."),
    )


def unfreeze(agents: Sequence[Agent]) -> Plan:
    def step(agent: Agent) -> _Step | str:
        if not is_held(agent):
            return "Not frozen."
        return _Step("Can spend within its limits again.", Unfreeze(_eras(agent)), loosens=True)

    wallets = sum(len(agent.wallets) for agent in agents if is_held(agent))
    return _plan("Unfreeze", _fees(wallets), agents, step)


async def limits(
    owner: Owner, agents: Sequence[Agent], template: Template, network: str | None = None
) -> Plan:
    """It reads the ledgers first. Without `network`, each of an agent's wallets changes."""
    network = network and owner.network(network).name
    found = {each.agent.id: each for each in await applying.plan(owner, agents, template, network)}

    def step(agent: Agent) -> _Step | str:
        each = found[agent.id]
        job = SetLimits(
            template, network, tuple((*line,) for line in each.lines), _eras(each.agent)
        )
        if each.error and each.error.code == "no_wallet":
            return f"No wallet on {network}."
        if each.error and each.error.code != "node_error":
            return each.error.message
        if each.error:
            unread = "Its wallet cannot be read now. Once it can, and if that loosens nothing:"
            return _Step("\n".join([unread, *template.lines]), job)
        if not each.lines:
            return "Nothing would change."
        lines = (f"{label}\nNow: {before}\nNew: {after}" for label, before, after in each.lines)
        return _Step("\n\n".join(lines), job, each.looser)

    about = "What has been spent still counts. Each wallet that changes costs a network fee."
    return _plan("Change the limits of", about, agents, step)


def one_limit(owner: Owner, symbol: str, payment: str, total: str, period: str) -> Template:
    symbol = known_asset(owner, symbol).symbol
    return Template("", {symbol: Amounts.parse(owner, symbol, payment, total, period)})


def upgrade(agents: Sequence[Agent]) -> Plan:
    def step(agent: Agent) -> _Step | str:
        if not agent.place:
            return "Not deployed by Corral, which does not manage its machine."
        return _Step(f"Gets this computer's build of Corral {__version__}.", Upgrade())

    about = (
        "Each harness restarts. If one agent does not answer on the new version, it goes back "
        "to the old one, and those not yet begun are left alone."
    )
    return _plan("Upgrade", about, agents, step)


def save_tags(agents: Sequence[Agent]) -> Plan:
    def step(agent: Agent) -> _Step | str:
        if not (agent.pulse_wallet and agent.pulse_wallet.address.startswith("0x")):
            return "Only a wallet on an EVM network has room for tags."
        return _Step(f"Tags: {', '.join(agent.tags) or 'none'}.", SaveTags())

    about = f"They go on the ledger, encrypted, for your 24 words to find. {_fees(len(agents))}"
    return _plan("Save the tags of", about, agents, step)
