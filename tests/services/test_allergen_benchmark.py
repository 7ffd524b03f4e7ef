"""The frozen lines and their scoring. No test here shows those lines to the matcher."""

import hashlib
from collections import Counter

from benchmarks.allergens import LINES, Labelled, Scored, labelled_lines, report, score
from mirepoix_policy.ingredients import ALLERGENS


def labelled(text, required="", allowed=""):
    return Labelled("en", text, frozenset(required.split()), frozenset(allowed.split()))


def test_the_lines_are_frozen():
    digest = hashlib.sha256(LINES.read_text(encoding="utf-8").encode()).hexdigest()
    assert digest == "887b431aa80db4e92b1886ac2896a187ac475abf69097bfe031e55e63c7b25d4"


def test_the_lines_cover_both_languages_and_every_allergen():
    lines = labelled_lines()
    assert Counter(line.language for line in lines) == {"en": 200, "zh": 100}
    assert len({line.text for line in lines}) == 300
    assert {name for line in lines for name in line.required} == set(ALLERGENS)
    assert {name for line in lines for name in line.allowed} <= set(ALLERGENS)
    assert sum("wheat" in line.required and "gluten" not in line.required for line in lines) == 0


def test_a_line_is_scored_by_what_the_matcher_finds():
    assert score(labelled("1 egg", "milk")) == Scored(labelled("1 egg", "milk"), {"egg"}, ())


def test_each_kind_of_fault_is_counted_and_listed():
    results = [
        Scored(labelled("right", "egg", "soy"), frozenset({"egg", "soy"}), ()),
        Scored(labelled("short", "egg milk"), frozenset({"egg"}), ()),
        Scored(labelled("odd", "fish soy"), frozenset(), ("odd",)),
        Scored(labelled("safe"), frozenset({"peanut"}), ()),
    ]
    text = "\n".join(report(results))
    assert "missed, of lines with an allergen: 1 of 3, 33.3% (0.8% to 90.6%)" in text
    assert "unknown: 1 of 4" in text
    assert "falsely flagged: 1 of 4" in text
    assert "required allergens: 5; missed: 1; caught only as unknown: 2" in text
    assert "Missed\n  short  ->  milk\n\nFalsely flagged\n  safe  ->  peanut\n" in text
    assert text.endswith("Caught only as unknown\n  odd  ->  fish, soy")
