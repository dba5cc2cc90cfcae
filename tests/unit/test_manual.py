"""The manual's links lead somewhere, and its commands are those that the real parsers take."""

import argparse
import re
import shlex
from pathlib import Path

import pytest

from corral.cli import agent, owner
from corral.cli.terminal import UsageError

ROOT = Path(__file__).parents[2]
PAGES = {
    path: path.read_text(encoding="utf-8")
    for path in (ROOT / "README.md", ROOT / "CHANGELOG.md", *sorted(ROOT.glob("docs/*.md")))
}
FENCED = re.compile(r"^ *```.*?^ *```", re.MULTILINE | re.DOTALL)
# A command's words, up to a comment or the next thing that the shell reads.
COMMAND = re.compile(
    r"""(?:^|\| ) *(corral(?:-agent)? (?:"[^"]*"|'[^']*'|[^#|&>\n])*)""", re.MULTILINE
)


@pytest.fixture(scope="module")
def parsers():
    return {"corral": owner.parser(lambda *_: 0), "corral-agent": agent.parser()}


def prose(page):
    return FENCED.sub("", PAGES[page])


def links(page):
    for target in re.findall(r"\]\(([^)\s]+)\)", prose(page)):
        if not target.startswith("https://"):
            file, _, anchor = target.partition("#")
            yield (page.parent / file).resolve() if file else page, anchor


def anchors(page):
    headings = re.findall(r"^#+ (.*)", prose(page), re.MULTILINE)
    return {re.sub(r"[^\w -]", "", text.lower()).replace(" ", "-") for text in headings}


def verbs(parser):
    groups = (each for each in parser._actions if isinstance(each, argparse._SubParsersAction))
    return next((group.choices for group in groups), {})


def test_every_link_and_anchor_is_alive():
    dead = [
        f"{page.name}: {file.name}#{anchor}"
        for page in PAGES
        for file, anchor in links(page)
        if not file.exists() or (anchor and anchor not in anchors(file))
    ]
    assert dead == []


def test_the_readme_lists_every_page_and_every_image_is_shown():
    readme = ROOT / "README.md"
    assert set(PAGES) - {file for file, _ in links(readme)} == {readme}
    assert set(ROOT.glob("docs/images/*")) <= {file for page in PAGES for file, _ in links(page)}


def test_every_example_parses(parsers):
    examples = [
        (page.name, line)
        for page, text in PAGES.items()
        for block in FENCED.findall(text)
        for line in COMMAND.findall(block.replace("\\\n", " "))
    ]
    refused = []
    for name, line in examples:
        program, *words = shlex.split(line)
        try:
            parsers[program].parse_args(words)
        except UsageError as error:
            refused.append(f"{name}: {line}: {error.message}")
    assert len(examples) > 100
    assert refused == []


def test_verbs_and_options_named_in_prose_exist(parsers):
    unknown = []
    for page in PAGES:
        for mention in re.findall(r"`(corral(?:-agent)?\s[^`]*)`", prose(page)):
            program, *words = mention.split()
            parser = parsers[program]
            while words and words[0] in verbs(parser):
                parser = verbs(parser)[words.pop(0)]
            if verbs(parser):  # Left before a verb: at a wrong one, or at a placeholder.
                wrong = words and re.fullmatch(r"[a-z][a-z-]*", words[0])
            else:
                options = {word for word in words if word.startswith("--")}
                wrong = options - set(parser._option_string_actions)
            if wrong:
                unknown.append(f"{page.name}: {mention}")
    assert unknown == []
