"""The pages of the manual, and their blocks of code."""

import re

from . import SOURCE

PAGES = {path.stem: path for path in [SOURCE / "README.md", *sorted((SOURCE / "docs").glob("*.md"))]}


def blocks(page, *languages):
    found = re.findall(r"^```(\w*)\n(.*?)^```$", PAGES[page].read_text(), re.MULTILINE | re.DOTALL)
    return [(language, text) for language, text in found if language in languages]


def block_with(page, word):
    (text,) = [text for _, text in blocks(page, "sh", "json") if word in text]
    return text
