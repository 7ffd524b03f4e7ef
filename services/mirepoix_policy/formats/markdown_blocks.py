"""Markdown as a flat run of headings, list items, table rows and lines of prose."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Literal

from markdown_it import MarkdownIt
from markdown_it.token import Token

from mirepoix_policy.formats import limits
from mirepoix_policy.formats.values import plain_lines

# These rules lose text: "- [optional]: peanuts" is a link's definition, a table drops cells beyond
# its header's, and `---` turns the last line of a plain list into a heading. The parser also drops
# whatever lies deeper than maxNesting, so our own limit comes first.
_PARSER = MarkdownIt("commonmark", {"maxNesting": 2 * limits.MAX_DEPTH, "html": False}).disable(
    ["reference", "lheading"]
)
_BULLET = re.compile(r"^(?:[-*+](?![-*+])|[•·▪●◦‣–—☐▢]|\[[ xX]\])\s*")
_NUMBERED = re.compile(r"^\d{1,2}(?:[、)）]|\.(?!\d))\s*")
_RULE = re.compile(r"[-=|:\s]+")
_HEADER = re.compile(r"ingredient|item|amount|quantity|name|原料|食材|材料|用量|名称", re.I)


@dataclass(frozen=True)
class Block:
    kind: Literal["heading", "bullet", "numbered", "row", "prose"]
    text: str
    level: int = 0
    """Of a heading."""
    bold: bool = False
    links: tuple[str, ...] = ()


def blocks_of(text: str) -> Iterator[Block]:
    # A picture may be embedded in the text.
    text = re.sub(r"(?<=\()data:image/[\w+;,/=]+", "", text)
    lengths = list(map(len, text.splitlines())) or [0]
    limits.check_count(len(lengths), limits.MAX_MARKDOWN_LINES, "lines")
    limits.check_count(max(lengths), limits.MAX_MARKDOWN_LINE_CHARACTERS, "characters in a line")
    text = re.sub(r"(?m)^(#{1,6})(?=[^#\s])", r"\1 ", re.sub("[\xa0\u3000]", " ", text))
    text = re.sub(r"(?m)^([^\n|]+)\n=+ *$", r"# \1", text)
    lists: list[Literal["bullet", "numbered"]] = []
    heading = 0
    for token in _PARSER.parse(text):
        limits.check_depth(token.level)
        if token.type in ("bullet_list_open", "ordered_list_open"):
            lists.append("bullet" if token.tag == "ul" else "numbered")
        elif token.type.endswith("_list_close"):
            lists.pop()
        elif token.type.startswith("heading_"):
            heading = int(token.tag[1]) if token.nesting > 0 else 0
        elif token.type in ("fence", "code_block"):
            yield from _loose([Block("prose", line) for line in plain_lines(token.content)])
        elif token.type == "inline":
            lines = _lines(token)
            if heading and lines:
                yield Block("heading", " ".join(line.text for line in lines), heading)
            elif lists and lines:
                # Below an item, a line is its continuation unless it stands by itself.
                own = 1
                while own < len(lines) and not _stands_alone(lines[own]):
                    own += 1
                item = _BULLET.sub("", " ".join(line.text for line in lines[:own]))
                yield Block(lists[-1], item, links=lines[0].links)
                yield from _loose(lines[own:])
            else:
                yield from _loose(lines)


def _stands_alone(line: Block) -> bool:
    return line.bold or line.text.endswith((":", "：")) or bool(re.match(r"[-•|\d]", line.text))


def _lines(inline: Token) -> list[Block]:
    parts, links = [], []
    for child in inline.children or ():
        if child.type.endswith("break"):
            parts.append("\n")
        elif child.type == "link_open":
            links.append(str(child.attrs["href"]))
        elif child.type == "strong_open":
            parts.append("\0")
        elif child.type == "strong_close":
            parts.append("\1")
        elif child.type != "image":
            parts.append(child.content)
    # The parser has replaced any NUL in the source.
    return [
        Block("prose", text, bold=bool(re.fullmatch("\0[^\1]*\1[:：]?", line)), links=tuple(links))
        for line in plain_lines("".join(parts))
        if (text := re.sub(r"[\0\1]|\*\*", "", line).strip())
    ]


def _loose(lines: list[Block]) -> Iterator[Block]:
    for line, after in zip(lines, [*lines[1:], None], strict=False):
        if _RULE.fullmatch(line.text):
            continue
        if "|" in line.text:
            heads = after and _RULE.fullmatch(after.text) and _HEADER.search(line.text)
            cells = " ".join(line.text.replace("|", " ").split())
            yield Block("prose", f"{cells}:") if heads else Block("row", cells, links=line.links)
        elif _BULLET.match(line.text):
            yield Block("bullet", _BULLET.sub("", line.text), links=line.links)
        elif _NUMBERED.match(line.text):
            yield Block("numbered", _NUMBERED.sub("", line.text), links=line.links)
        else:
            yield line
