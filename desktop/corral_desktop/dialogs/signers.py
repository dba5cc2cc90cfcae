"""Forms that add a stronger key, hand wallets to it, and take in a request to sign."""

from corral.model.text import visible
from corral.model.untried import untried
from corral.owner.signers import book, cosigning, managing, papers
from corral.owner.signers.book import Kind, Signer
from corral_desktop import wording
from corral_desktop.dialogs.base import Answers, Field, Form
from corral_desktop.dialogs.signatures import Cosign, Signatures
from corral_desktop.language import tr
from corral_desktop.session import Session

_NAME = Field(tr("Name"), tr("Optional. What you call it in Corral."))
_ACCOUNTS = 10


def _added(signer: Signer) -> str:
    return tr(
        "{name} is added, with the address {address}. It owns nothing until you hand wallets to "
        "it.",
        name=visible(signer.name),
        address=signer.address,
    )


def add_hardware(session: Session) -> None:
    async def work(answers: Answers) -> str:
        make, account, name = answers.texts
        kind: Kind = "trezor" if make == "trezor" else "ledger"
        signer = await managing.add(
            session.owner, kind, name, account=int(account), progress=answers.progress
        )
        return _added(signer)

    makes = wording.option("trezor", "Trezor"), wording.option("ledger", "Ledger")
    accounts = tuple(
        wording.option(str(n), tr("Account {number}", number=n + 1)) for n in range(_ACCOUNTS)
    )
    Form(
        session,
        work,
        title=tr("Add a hardware wallet"),
        text=tr(
            "Plug it in and unlock it. On a Ledger, open the Ethereum app, and turn on Blind "
            "signing and Raw messages in its settings, so that it shows each field."
        ),
        action=tr("Add"),
        fields=(
            Field(tr("Make"), options=makes, text="trezor"),
            Field(tr("Account"), options=accounts, text="0"),
            _NAME,
        ),
        untried=untried("hardware"),
    ).open()


def add_offline(session: Session) -> None:
    async def work(answers: Answers) -> str:
        address, name = answers.texts
        return _added(await managing.add(session.owner, "offline", name, address=address))

    Form(
        session,
        work,
        title=tr("Add an offline signer"),
        text=tr(
            "You carry each request to it as a file, and its signature back. It can be Corral with "
            "words of its own on a computer with no network, or any tool that signs typed data."
        ),
        action=tr("Add"),
        fields=(Field(tr("Its address"), placeholder="0x…"), _NAME),
    ).open()


def add_safe(session: Session) -> None:
    async def work(answers: Answers) -> str:
        address, network, name = answers.texts
        added = managing.add(session.owner, "safe", name, address=address, network=network)
        return _added(await added)

    networks = wording.networks(each for each in session.networks() if each.ledger == "evm")
    offered, usual = [each["value"] for each in networks], session.owner.store.settings.network
    chosen = usual if usual in offered else next(iter(offered), "")
    Form(
        session,
        work,
        title=tr("Add a Safe"),
        text=tr(
            "Make the Safe in its own app first. Each of its owners then signs in their own "
            "Corral, with their words or a hardware wallet."
        ),
        action=tr("Add"),
        fields=(
            Field(tr("The Safe's address"), placeholder="0x…"),
            Field(tr("Network"), options=networks, text=chosen),
            _NAME,
        ),
    ).open()


def hand(session: Session, name: str) -> None:
    owner = session.owner
    to = book.named(owner, name)

    async def work(answers: Answers) -> str | None:
        agent = None if answers.texts[0] == "all" else owner.agent(answers.texts[0])
        results = await managing.hand(owner, to, agent, progress=answers.progress)
        if len(results) == 1 and results[0].waits:
            Signatures(session, results[0].waits).open()
            return None
        said = managing.after_handing(to, results, everything=not agent)
        more = [tr("Open each under Signatures.")] * any(each.waits for each in results)
        return wording.lines(said, *more)

    agents = {a.id: a.name for a, _ in managing.evm_wallets(owner, owner.store.agents())}
    choices = {"all": tr("Every EVM wallet, and new ones")} | agents
    options = tuple(wording.option(key, visible(label)) for key, label in choices.items())
    Form(
        session,
        work,
        title=tr("Hand wallets to {name}", name=visible(to.name))
        if to
        else tr("Hand wallets to your 24 words"),
        text=visible(managing.stakes(to)),
        action=tr("Hand over"),
        tone="danger",
        fields=(Field(tr("Which wallets"), options=options, text="all"),),
    ).open()


def remove(session: Session, name: str) -> None:
    async def work(_answers: Answers) -> None:
        if signer := book.named(session.owner, name):
            managing.remove(session.owner, signer)

    text = tr("It owns none of your wallets. You can add it again at any time.")
    Form(
        session,
        work,
        title=tr("Remove {name}?", name=visible(name)),
        text=text,
        action=tr("Remove"),
    ).open()


def sign(session: Session) -> None:
    async def work(answers: Answers) -> None:
        key = answers.texts[1] if len(answers.texts) > 1 else ""
        answers.progress(tr("Checking the request"))
        review = await cosigning.review(session.owner, papers.read(answers.texts[0]), key)
        if not session.locked:
            Cosign(session, review).open()

    hardware = [each for each in book.signers(session.owner) if each.kind in book.HARDWARE]
    keys = [wording.option(each.name, visible(each.name)) for each in hardware]
    keys.append(wording.option(book.WORDS, tr("Your 24 words")))
    choice = (Field(tr("Sign with"), options=tuple(keys), text=keys[0]["value"]),) * bool(hardware)
    Form(
        session,
        work,
        title=tr("Sign a request"),
        text=tr(
            "From another Corral, for a Safe that you co-own or a wallet that this computer's key "
            "owns. You see what it asks before anything is signed."
        ),
        action=tr("Show it"),
        fields=(Field(tr("File or code"), browse="file", placeholder="corral-sign:…"), *choice),
    ).open()
