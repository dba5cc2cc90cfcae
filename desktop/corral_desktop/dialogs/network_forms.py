"""The short questions about networks."""

from corral.model.errors import CorralError
from corral.model.networks import LEZ, XAHAU, Network, network_key, node_host
from corral.owner import fleet, networks
from corral_desktop import wording
from corral_desktop.dialogs.base import Answers, Field, Form
from corral_desktop.language import tr, trn
from corral_desktop.session import Session

_NODES = tr("One or more, with spaces between. Each is asked which chain it serves.")
_LEDGERS = (
    wording.option("evm", "EVM"),
    wording.option(XAHAU, "Xahau"),
    wording.option(LEZ, "Logos Execution Zone (LEZ)"),
)
_CONFIRMATIONS = tuple(
    wording.option(str(n), trn("{n} confirmation", "{n} confirmations", n))
    for n in (1, 2, 3, 6, 12)
)


def add(session: Session) -> None:
    async def work(answers: Answers) -> str:
        name, urls, ledger, coin, confirmations = answers.texts
        if network_key(name) in session.owner.store.networks():
            raise CorralError(
                "network_exists", tr("You have a network of that name. Choose another.")
            )
        network = await networks.add(
            session.owner,
            name,
            urls.split(),
            coin=coin.strip(),
            testnet=answers.option,
            confirmations=int(confirmations) if ledger == "evm" else None,
            xahau=ledger == XAHAU,
            lez=ledger == LEZ,
        )
        return network.caveat

    Form(
        session,
        work,
        title=tr("Add a network"),
        fields=(
            Field(tr("Name")),
            Field(tr("Node URLs"), _NODES, placeholder="https://"),
            Field(
                tr("Kind of ledger"),
                text="evm",
                options=_LEDGERS,
                hint=tr("LEZ is for test networks alone: only the daemon enforces its limits."),
            ),
            Field(tr("Symbol of its coin"), placeholder="ETH", hint=tr("EVM only.")),
            Field(
                tr("A payment is settled after"),
                text="3",
                options=_CONFIRMATIONS,
                hint=tr("EVM only: on the others, a block is final."),
            ),
        ),
        option=tr("This is a test network, and its money is worth nothing"),
        action=tr("Add network"),
        done=tr("The network is added"),
    ).open()


def nodes(session: Session, network: Network) -> None:
    async def work(answers: Answers) -> None:
        await networks.add(session.owner, network.name, answers.texts[0].split())

    Form(
        session,
        work,
        title=tr("Nodes of {label}", label=network.label),
        # Hosts only: the rest of a URL may be an API key.
        text=tr(
            "These replace {nodes}. A node can mislead you, but never move money.",
            nodes=", ".join(map(node_host, network.nodes)),
        ),
        fields=(Field(tr("Node URLs"), _NODES, placeholder="https://"),),
        action=tr("Use these nodes"),
    ).open()


def _add_currency(session: Session, network: Network) -> None:
    async def work(answers: Answers) -> str:
        currency, issuer, symbol = (text.strip() for text in answers.texts)
        answers.progress(tr("Checking the issuer, and setting trust lines"))
        added = await networks.add_token(
            session.owner, network.name, f"{currency}.{issuer}", symbol
        )
        return tr(
            "Added {symbol}. Your wallets on {label} can now hold it.",
            symbol=added.symbol,
            label=network.label,
        )

    Form(
        session,
        work,
        title=tr("Add a currency on {label}", label=network.label),
        text=tr(
            "Anyone can issue a currency of any name, so take the address from its issuer. Each of "
            "your wallets there gets a trust line, which takes a fee and a reserve."
        ),
        fields=(
            Field(tr("Currency code"), tr("Three letters, or 40 hex digits.")),
            Field(tr("Issuer's address"), placeholder="r…"),
            Field(tr("Symbol"), tr("Leave it empty to use the code.")),
        ),
        action=tr("Add currency"),
    ).open()


def add_token(session: Session, network: Network) -> None:
    if network.ledger == XAHAU:
        _add_currency(session, network)
        return

    async def work(answers: Answers) -> str:
        token = await networks.add_token(session.owner, network.name, *answers.texts)
        return trn(
            "Added {symbol}, which has {n} decimal place.",
            "Added {symbol}, which has {n} decimal places.",
            token.decimals,
            symbol=token.symbol,
        )

    Form(
        session,
        work,
        title=tr("Add a token on {label}", label=network.label),
        text=tr("Anyone can make a token of any name, so take its address from its issuer."),
        fields=(
            Field(tr("Contract address"), placeholder="0x"),
            Field(tr("Symbol"), tr("Leave it empty to use the token's own.")),
        ),
        action=tr("Add token"),
    ).open()


def remove(session: Session, network: Network) -> None:
    async def work(_answers: Answers) -> None:
        networks.remove(session.owner, network.name)

    Form(
        session,
        work,
        title=tr("Remove {label}?", label=network.label),
        text=tr("Its nodes and tokens leave this computer. Nothing changes on the network."),
        action=tr("Remove network"),
        tone="danger",
    ).open()


def discover(session: Session) -> None:
    async def work(answers: Answers) -> str:
        found = await fleet.discover(session.owner, answers.texts[0], answers.progress)
        if not found:
            raise CorralError("none_found", tr("Nothing new was found there. Try another network."))
        return trn("Found {n} agent.", "Found {n} agents.", len(found))

    store = session.owner.store
    options = wording.networks(session.networks())
    Form(
        session,
        work,
        title=tr("Find your agents"),
        text=tr(
            "Your 24 words lead to every wallet that you own on a network, and to its agent. For a "
            "network that is not listed, add it in Settings and look from there."
        ),
        fields=(Field(tr("Network"), text=store.settings.network, options=options),),
        action=tr("Look"),
    ).open()
