"""The manual's pages, and the samples on them."""

import re
from typing import NamedTuple

from tests.support import ROOT

PAGES = {file.stem: file for file in [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]}
FENCE = re.compile(r'^```(\w*)(?: title="(.*?)")?\n(.*?)^```', re.DOTALL | re.MULTILINE)


class Sample(NamedTuple):
    language: str
    title: str
    """Names the other program that a sample is for."""
    text: str


def samples(page, *languages):
    found = map(Sample._make, FENCE.findall(PAGES[page].read_text(encoding="utf-8")))
    return [each for each in found if each.language in languages]


def sample(page, language, holding=""):
    return next(each.text for each in samples(page, language) if holding in each.text)


def commands(text):
    """A shell sample's commands. One goes on past a backslash, and within quotes."""
    command = ""
    for line in text.replace("\\\n", "").splitlines():
        command += line if command else re.sub(r"(^|\s+)# .*", "", line)
        if re.sub(r"'[^']*'|\"[^\"]*\"", "", command).count("'"):
            continue
        if command.strip():
            yield command.strip()
        command = ""
