"""Reads the manual: its headings, links and shell blocks. docs/testing.md has the marks."""

import re
import textwrap
from dataclasses import dataclass

from support import ROOT

PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").rglob("*.md"))]
FENCED = re.compile(r"((?:^ *<!-- .* -->\n)*)^ *```(\w*)\n((?s:.*?))^ *```$", re.MULTILINE)
SONDE = r"(?:sonde|rocprof-sys-[a-z]+|rocprofv3)(?= |$)"
# What may stand before a command: variables, and a launcher with its flags.
LEAD = r"(?:\w+=\S+ )*(?:(?:mpirun|srun|oshrun|timeout) .*?)?"


@dataclass
class Block:
    text: str
    marks: dict
    following: str  # the next block on the page, which shows what this one prints

    @property
    def commands(self):
        """The lines that call Sonde, each with the place where its own words start."""
        lines = re.sub(r"\s*\\\n\s*", " ", self.text).splitlines()
        found = (re.match(rf"({LEAD}){SONDE}.*", line.strip()) for line in lines)
        return [(match[0], match.end(1)) for match in found if match]


def name_of(page):
    return str(page.relative_to(ROOT))


def shell_blocks(page):
    found = FENCED.findall(page.read_text())
    return [
        Block(textwrap.dedent(text), dict(re.findall(r"<!-- (.*?): (.*) -->", marks)), after[2])
        for (marks, language, text), after in zip(found, [*found[1:], ("", "", "")])
        if language == "sh"
    ]


def prose(page):
    return FENCED.sub("", page.read_text())


def anchors(page):
    """As GitHub makes them."""
    found = []
    for title in re.findall(r"^#+ (.*)", prose(page), re.MULTILINE):
        title = re.sub(r"\[(.*?)\]\(.*?\)", r"\1", title)
        found.append(re.sub(r"[^\w\- ]", "", title.lower()).replace(" ", "-"))
    repeats = [found[:at].count(anchor) for at, anchor in enumerate(found)]
    return {f"{anchor}-{count}" if count else anchor for anchor, count in zip(found, repeats)}


def links(page):
    """The file and the anchor of each link that stays in the repository."""
    targets = re.findall(r"\]\(([^)\s]+)\)", re.sub(r"`[^`]*`", "", prose(page)))
    parts = (target.partition("#") for target in targets if "://" not in target)
    return [((page.parent / file).resolve() if file else page, anchor) for file, _, anchor in parts]
