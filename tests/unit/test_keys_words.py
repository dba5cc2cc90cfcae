import pytest
from mnemonic import Mnemonic

from corral.keys.words import check_quiz, new_words, parse_words, quiz
from support.keyring_cases import OTHER_WORDS as WORDS
from support.keyring_cases import refused

LIST = WORDS.split()


def columns(count, form="{n}. {word}"):
    rows = 24 // count
    return "\n".join(
        "   ".join(form.format(n=at + 1, word=LIST[at]) for at in range(row, 24, rows))
        for row in range(rows)
    )


def test_new_words_are_valid_and_fresh():
    words = new_words()
    assert parse_words(words) == words != new_words()


@pytest.mark.parametrize(
    "text",
    [
        f"  {WORDS.upper()}\n",
        ",".join(LIST),
        "\ufeff" + "\r\n".join(LIST),
        "\u00a0".join(LIST).replace("wave", "wa\u200bve"),
        "\n".join(f"- {word}" for word in LIST),
        " ".join(word[:4] for word in LIST),
        " ".join(word[:5] for word in LIST),
        "\n".join(f"{at + 1}-{at + 6}: " + " ".join(LIST[at : at + 6]) for at in (0, 6, 12, 18)),
        columns(1),
        columns(2),
        columns(3, "{n:02}){word}"),
        columns(4, "#{n}{word}"),
    ],
)
def test_words_as_people_type_them(text):
    assert parse_words(text) == WORDS


def test_every_word_and_its_first_four_letters_read_as_that_word():
    for word in Mnemonic("english").wordlist:
        check_quiz(word, {0: word[:4]})


@pytest.mark.parametrize("typo", ["sausagr", "sau", "saus4ge", "sausages"])
@pytest.mark.parametrize("text", [WORDS, columns(3)])
def test_an_unknown_word_is_named_by_position_only(text, typo):
    with refused("unknown_word", "Word 6 ") as caught:
        parse_words(text.replace("sausage", typo, 1))
    assert typo not in caught.value.message + caught.value.detail


@pytest.mark.parametrize("count", [0, 12, 23, 25])
def test_a_wrong_count_is_named(count):
    with refused("bad_word_count", f"got {count}"):
        parse_words(" ".join((LIST * 2)[:count]))


def test_a_flood_is_refused():
    with refused("bad_word_count"):
        parse_words("zoo " * 1_000_000)


def test_swapped_words_fail_the_checksum():
    with refused("bad_word_checksum"):
        parse_words(" ".join([LIST[1], LIST[0], *LIST[2:]]))


def test_columns_with_a_repeated_number_are_not_guessed_at():
    with refused("bad_word_numbers"):
        parse_words(columns(2).replace("14.", "13."))


def test_the_quiz_asks_for_three_different_words_in_order():
    quizzes = [quiz() for _ in range(500)]
    assert all(len(asked) == 3 and asked == sorted(set(asked)) for asked in quizzes)
    assert {position for asked in quizzes for position in asked} == set(range(24))


@pytest.mark.parametrize("answer", ["", "wave", "sausage worth", "sau"])
def test_a_wrong_answer_names_its_position(answer):
    check_quiz(WORDS, {0: " Legal\n", 5: "saus", 23: "24. title"})
    with refused("wrong_word", "Word 6 ") as caught:
        check_quiz(WORDS, {0: "legal", 5: answer, 23: "title"})
    assert "sausage" not in caught.value.message


def test_no_answers_do_not_pass():
    with refused("wrong_word"):
        check_quiz(WORDS, {})
