"""Recipes in Markdown, in English or Chinese."""

import re
from collections.abc import Callable, Iterator
from typing import Any

from mirepoix.errors import InvalidInputError, PreconditionError
from mirepoix.yaml_files import parse_yaml
from mirepoix_policy.formats import values
from mirepoix_policy.formats.markdown_blocks import Block, blocks_of
from mirepoix_policy.formats.markdown_sections import role_named, with_roles
from mirepoix_policy.formats.outcomes import Outcome, Unreadable, checked_recipe
from mirepoix_policy.formats.records import fields_of
from mirepoix_policy.quantities import NUMBER, UNCOUNTED, value_of, with_digits
from mirepoix_policy.recipe import Nutrients, Recipe

Follow = Callable[[str], list[Recipe]]
"""Gives the recipes that a link leads to."""
Follower = Callable[[], Follow]
"""Called for each recipe, as a `Follow` gives a file only once."""

_FRONT_MATTER = re.compile(r"\s*---+ *\n(.*?)\n(?:---+|\.\.\.) *(?:\n|$)", re.S)
_FACT = re.compile(
    r"\W*(?:(?P<servings>servings?|serves|yields?|makes|portions|份量|分量)"
    r"|(?P<total>total(?: time)?|time|ready in|总?[用耗]时|时间)"
    r"|(?P<time>(?:prep\w*|cook\w*|bak\w+|wait\w*|rest\w*|chill\w*)(?: time|(?=:))"
    r"|(?:准备|烹饪)时间))"
    r"(?: ?: ?| (?=[~\d]))(?P<value>.*)"
)
_FACT_WORDS = re.compile(
    r"[\W\d_]|servings?|people|persons?|about|min(?:ute)?s?|h(?:ou)?rs?|h|to|[人份分钟小时约]"
)
_PEOPLE = re.compile(
    rf"({NUMBER}) ?(?:个?人|(?:\w{{1,20}} ){{0,2}}(?:servings?|portions?|people|persons?)\b)"
    rf"|\b(?:serves|feeds):? (?:about |around )?({NUMBER})"
)
_NUTRIENTS = {
    "kcal": "calories|energy|热量|能量",
    "protein_g": "protein|蛋白质",
    "fat_g": "(?:total )?fat|脂肪",
    "carbohydrate_g": "(?:total )?carb(?:ohydrate)?s?|碳水(?:化合物)?",
    "sodium_mg": "sodium|钠",
}


def recipes_in_markdown(text: str, where: str, name: str, follower: Follower) -> Iterator[Outcome]:
    """`name` serves a recipe that has no title."""
    text = re.sub(r"\r\n?", "\n", text)
    front: Any = {}
    if found := _FRONT_MATTER.match(text):
        try:
            front = parse_yaml(found[1], where)
        except PreconditionError:
            front = None  # It is read with the rest, as text.
        if isinstance(front, dict):
            text = text[found.end() :]
        else:
            front = {}
    blocks = list(blocks_of(text))
    parts = [blocks] if front else _split(blocks)
    for number, part in enumerate(parts, 1):
        try:
            yield _recipe(part, fields_of(front), name, follower())
        except InvalidInputError as error:
            yield Unreadable(f"{where}, recipe {number}" if len(parts) > 1 else where, str(error))


def _is_title(block: Block) -> bool:
    return block.kind == "heading" and not role_named(block.text)


def _split(blocks: list[Block]) -> list[list[Block]]:
    """A further `# Title` starts a recipe if it has ingredients and the last one has its steps."""
    chapters: list[list[Block]] = [[]]
    for block in blocks:
        if block.level == 1 and _is_title(block) and chapters[-1]:
            chapters.append([])
        chapters[-1].append(block)
    parts: list[list[Block]] = []
    seen: set[str | None] = set()
    for chapter in chapters:
        roles = {role_named(each.text) for each in chapter if each.kind in ("heading", "prose")}
        if not parts or ("ingredients" in roles and seen >= {"ingredients", "steps"}):
            parts.append([])
            seen = set()
        parts[-1] += chapter
        seen |= roles
    return parts


def _recipe(blocks: list[Block], fields: dict[str, Any], name: str, follow: Follow) -> Recipe:
    title = next((each for each in blocks if each.kind == "heading"), None)
    if not fields["name"]:
        name = title.text.removesuffix("的做法") if title and _is_title(title) else name
        fields["name"] = name
    facts: dict[str | None, list[str]] = {"servings": [], "total": [], "time": []}
    rest = []
    for block in blocks:
        fact = _FACT.fullmatch(with_digits(block.text)) if len(block.text) < 200 else None
        if not fact or block.kind == "numbered":
            rest.append(block)
            continue
        facts[next(key for key in facts if key and fact[key])].append(fact["value"])
        if _FACT_WORDS.sub("", fact["value"]):
            fields["notes"].append(block.text)

    nutrition, before_steps = [], []
    for role, block in with_roles(rest):
        if not block.text or (block is title and name == fields["name"]):
            continue
        fields[role if role in ("ingredients", "steps") else "notes"].append(block.text)
        if role in ("nutrition", "unclear") or role_named(block.text) == "nutrition":
            nutrition.append(block.text)
        if role != "steps" and not fields["steps"]:
            before_steps.append((role == "unclear", block.text))
        for link in block.links if role == "ingredients" else ():
            for part in follow(link):
                lines = (UNCOUNTED + line.removeprefix(UNCOUNTED) for line in part.ingredients)
                fields["ingredients"] += lines
                fields["notes"] += part.steps

    # What stands beside the amounts outranks the introduction.
    said = " ; ".join(text for _, text in sorted(before_steps, key=lambda each: each[0]))
    people = _PEOPLE.search(with_digits(said))
    times = [values.minutes_in(each) or 0 for each in facts["total"][:1] or facts["time"]]
    return checked_recipe(
        **fields
        | {
            "ingredients": _without_repeated_names(fields["ingredients"]),
            "servings": fields["servings"]
            or next(filter(None, map(values.servings_in, facts["servings"])), None)
            or (people and value_of(people[1] or people[2]))
            or None,
            "minutes": fields["minutes"] or sum(times) or None,
            "stated": _stated(nutrition) if fields["stated"] == Nutrients() else fields["stated"],
        }
    )


def _without_repeated_names(lines: list[str]) -> list[str]:
    """Chinese recipes list "盐", and later "盐 3g"."""
    measured = {
        found[1] for line in lines if (found := re.match(r"([\u4e00-\u9fff]+)[\s:：]*\d", line))
    }
    return [line for line in lines if line not in measured]


def _stated(lines: list[str]) -> Nutrients:
    text = "\n".join(map(with_digits, lines))
    if re.search(r"(?:per |每 ?|/)100|(?:whole|entire) recipe|总热量", text):
        return Nutrients()
    # A Chinese table is for 100 g unless it says otherwise.
    if re.search("热量|能量|蛋白质", text) and not re.search("每1?[份人]", text):
        return Nutrients()
    return values.nutrients_in(
        {
            field: found[1]
            for field, names in _NUTRIENTS.items()
            if (
                found := re.search(rf"(?m)(?:^|[,;] ?)(?:{names})(?: per serving)?:? ?(\d.*)", text)
            )
        }
    )
