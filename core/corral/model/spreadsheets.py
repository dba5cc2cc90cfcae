"""CSV cells that a spreadsheet shows and never runs."""

import re

# A cell can begin after a semicolon too: much of the world's spreadsheets split on that.
_START = r"(\A|[;\t\r\n])"
# A long gap is guarded whatever follows it: looking to its end each time would be quadratic.
_RUNS = re.compile(_START + r"""(?=[\s"]{0,16}+[\s"=+\-@\uff1d\uff0b\uff0d\uff20]|['\t\r])""")
_GUARD = re.compile(_START + "'")


def to_cell(text: str) -> str:
    """With an apostrophe before whatever could start a formula."""
    if (text[:1].isalnum() or text[:1] in "{") and ";" not in text and text.isprintable():
        return text  # most cells, and far quicker than the pattern
    return _RUNS.sub(r"\1'", text)


def from_cell(cell: str) -> str:
    """The exact text that `to_cell` was given."""
    return _GUARD.sub(r"\1", cell) if "'" in cell else cell
