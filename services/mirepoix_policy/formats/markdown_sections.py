"""Decides what each line of a Markdown recipe is. Every line gets a role, so none is lost."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import groupby
from typing import Literal

from mirepoix_policy.formats.markdown_blocks import Block
from mirepoix_policy.quantities import NUMBER, with_digits

Role = Literal["ingredients", "steps", "notes", "tools", "nutrition", "unclear"]

_LABEL_LEVEL = 7
_TITLES: dict[Role, str] = {
    "ingredients": r"(?!(?:prep\w*|mix\w*|combine|add|cook|notes?) )(?:\w+ ){0,2}ingr[eé]di[ea]nts?"
    r"(?: list| needed| (?:for|and|&) .*)?|(?:what )?you(?: will|'ll|’ll)? need|shopping list"
    r"|(?![准处预加放混炒制]).{0,4}(?:原料|材料|食材|用料|配料|主料|辅料|调料|调味料|调味品|佐料)"
    r"(?:[和与及].{1,4}|清单|表|准备)?|准备(?:食材|材料)|计算|用量|配方",
    "steps": r"(?:\w+ )?(?:directions?|instructions?|method|steps?|preparation|procedure|process)"
    r"(?: for .*)?|how to .*|.{0,4}(?:操作|步骤|方法|流程|过程)|做法|制作",
    "tools": r"(?:\w+[ /])?(?:equipment|tools|utensils|cookware)(?: needed)?"
    r"|.{0,2}(?:工具|厨具|器具)",
    "nutrition": r"nutrition(?:al)?(?: \w+){0,3}|营养.{0,4}",
    "notes": r"(?:\S+ )?(?:notes?|tips?)(?: on .*)?|variations?|description|contribut\w+|credits?"
    r"|sources?|storage|附加内容|小?贴士|备注|注意事项|参考资料|简介",
}
_EXTRAS = re.compile(
    r"optional|topping|garnish|sauce|dressing|filling|frosting|icing|glaze|marinade|dough|crust"
    r"|serve[d ]|^for |可选|酱|料|馅|装饰|点缀|配菜",
    re.I,
)
_GROUP = re.compile(
    r"for (?:the )?[\w ]{1,30}:|(?:optional|spices|seasonings?|toppings?|garnish):?"
    r"|.{0,8}部分:?|可选:?|每.{0,3}份:?|总量:?"
)
_PORTIONS = re.compile(r"\b(?:serv(?:es|ings?)|portions?|people|persons?)\b|[\d个] ?人|份")
_MEASURE = re.compile(
    rf"^{NUMBER}(?! ?(?:min|hour|hr|h\b|sec|day|°|分|小时|秒|度))"
    r"|\d ?(?:k?g|ml|tsp|tbsp|cups?|oz|lbs?)\b|\d ?(?:克|毫升|个|勺|片|根|斤)"
)


def role_named(title: str) -> Role | None:
    bare = re.sub(r"\([^()]*\)|^\W*(?:\d+|[一二三四五六])[.、]", "", with_digits(title[:200]))
    bare = re.sub(r"^\W+|\W+$", "", bare)
    for part in dict.fromkeys((bare, *re.split(" ?[/:] ?| - ", bare), re.sub("[a-z ]", "", bare))):
        for role, pattern in _TITLES.items():
            if re.fullmatch(pattern, part):
                return role
    return None


def with_roles(blocks: Sequence[Block]) -> Iterator[tuple[Role, Block]]:
    open_sections: list[tuple[int, Role]] = []
    for title, body in _sections(blocks):
        role: Role = "unclear"
        named = None
        if title:
            closed = [each for level, each in open_sections if level == title.level]
            open_sections = [each for each in open_sections if each[0] < title.level]
            inherited = open_sections[-1][1] if open_sections else "unclear"
            if inherited == "unclear" and (
                closed == ["ingredients"] or (closed and title.level == _LABEL_LEVEL)
            ):
                inherited = "unclear" if closed[0] == "tools" else closed[0]
            named = role_named(title.text)
            if inherited == "steps" and "准备" in title.text:
                named = None
            role = named or inherited
            open_sections.append((title.level, role))
            if not named:
                yield "notes", title
            elif role == "nutrition" or re.search(r"\d|[(（:：].", title.text):
                yield "notes", replace(title, kind="prose")
        listed = any(each.kind != "prose" for each in body)
        for kind, run in groupby(body, lambda each: each.kind):
            lines = list(run)
            if role == "ingredients":
                for line in lines:
                    is_food = _is_ingredient(line, listed, bool(named))
                    yield "ingredients" if is_food else "notes", line
            elif kind in ("bullet", "row") and _is_stray_list(lines, title, role, bool(named)):
                yield from (("ingredients", line) for line in lines)
            else:
                steps = role == "unclear" and kind == "numbered"
                yield from (("steps" if steps else role, line) for line in lines)


def _sections(blocks: Sequence[Block]) -> Iterator[tuple[Block | None, list[Block]]]:
    """A line such as "**Sauce**" or "Ingredients: rice, eggs" starts a section too."""
    title: Block | None = None
    body: list[Block] = []
    for block in blocks:
        label, rest = (*re.split("[:：]", block.text, maxsplit=1), "")[:2]
        rest = rest.strip()
        named = role_named(label) if len(label) < 40 else None
        if block.kind == "heading":
            yield title, body
            title, body = block, []
        elif named == "ingredients" and rest and block.kind != "numbered":
            yield title, body
            title = Block("heading", label, _LABEL_LEVEL)
            body = [replace(block, kind="bullet", text=rest)]
        elif (
            block.kind == "prose"
            and not rest
            and (named or block.bold or label != block.text)
            and not _is_measured(block.text)
        ) or (block.kind == "bullet" and named == "ingredients"):
            yield title, body
            title, body = replace(block, kind="heading", level=_LABEL_LEVEL), []
        else:
            body.append(block)
    yield title, body


def _is_measured(text: str) -> bool:
    text = with_digits(text)
    return bool(_MEASURE.search(text)) and not _PORTIONS.search(text)


def _is_sentence(text: str) -> bool:
    chinese = len(re.findall("[\u4e00-\u9fff]", text))
    return len(text.split()) > 8 or chinese > 16 or text.endswith((".", "。", "!", "！"))


def _is_ingredient(line: Block, listed: bool, named: bool) -> bool:
    """In doubt it is one, for then an unknown word is reported."""
    text = with_digits(line.text)
    if line.kind != "prose":
        if line.kind == "numbered" and not named and _is_sentence(line.text):
            return bool(_MEASURE.match(text))
        return not _GROUP.fullmatch(text)
    if _PORTIONS.search(text) and not _MEASURE.search(
        re.sub(rf"{NUMBER} ?个?人|^{NUMBER}", "", text)
    ):
        return False
    if _is_measured(line.text) and (_MEASURE.match(text) or not listed):
        return True
    if re.match(r"\(for |\(?makes |注:|1杯分量", text):
        return False
    return not _GROUP.fullmatch(text) and not (listed and _is_sentence(line.text))


def _is_stray_list(lines: list[Block], title: Block | None, role: Role, named: bool) -> bool:
    """Whether a list outside the ingredients holds more of them, as one under "Frosting" does."""
    if named or role in ("tools", "nutrition"):
        return False
    sentences = sum(_is_sentence(line.text) for line in lines)
    if role == "unclear":
        measured = any(_MEASURE.match(with_digits(line.text)) for line in lines) or any(
            _is_measured(line.text) and not _is_sentence(line.text) for line in lines
        )
        return 2 * sentences <= len(lines) and (
            measured or bool(title and _EXTRAS.search(title.text))
        )
    return bool(title and _EXTRAS.search(title.text)) and not sentences and role == "steps"
