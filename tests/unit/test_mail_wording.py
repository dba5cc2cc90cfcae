import pytest
from msgspec import json

from corral.hermes.archive import Message
from corral.hermes.bodies import Request, encode
from corral.hermes.cards import card_of
from corral.model.errors import CorralError
from corral.owner.mail.biomes import parse_rules
from corral.owner.mail.views import Biome
from corral_desktop.pages.mail_text import gist


@pytest.mark.parametrize(
    "typed", ["", "Be brief", "[Draft] 2 of 3", '{"quorum":2}', '{"text":"{"}']
)
def test_rules_are_shown_as_they_were_typed(typed):
    rules = json.encode(parse_rules(f" {typed} ")).decode()
    biome = Biome(name="", owner="", ours=True, goal="", rules=rules, version=1, members=())
    assert biome.rules_as_typed == typed


def test_a_name_with_no_records_at_all_is_probably_mistyped():
    with pytest.raises(CorralError, match=r"probably mistyped: it has no addr or hermes\.pubkey"):
        card_of("scuot.eth", {})
    with pytest.raises(CorralError, match=r"scout\.eth. has no hermes\.pubkey"):
        card_of("scout.eth", {"addr": "0x"})


def test_the_preview_of_our_own_question():
    text = encode(Request("1", "Lunch?"))
    said = Message(root="", sender="me.eth", peer="you.eth", text=text, ts=0, outgoing=True)
    assert gist(said) == "You asked: Lunch?"
