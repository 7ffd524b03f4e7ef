"""Numbers with either decimal mark, judged over a whole file."""

import re
from collections.abc import Iterable

from mirepoix.errors import InvalidInputError

MISSING = frozenset(
    {"", "-", "--", "—", "na", "n/a", "#n/a", "nan", "null", "none", "unknown", "unavailable"}
)
_NUMBER = re.compile(r"([-+−]?[.,]?\d(?:[\d.,' ]*\d)?\.?(?:[eE][-+]?\d+)?)\s*(.*)")
_MAY_BE_GROUPED = re.compile(r"[-+−]?[1-9]\d{0,2}[.,]\d{3}")


class Numbers:
    def __init__(self, cells: Iterable[str], separator: str) -> None:
        """With no `separator` the cells are from JSON, where a point is always a decimal."""
        marks, doubtful = set() if separator else {"."}, ""
        for cell in dict.fromkeys(cells):
            found = _NUMBER.fullmatch(cell)
            if not found or not (used := re.findall("[.,]", found[1])):
                continue
            if _MAY_BE_GROUPED.fullmatch(found[1]):
                doubtful = found[1] if "," in found[1] else doubtful
            elif used.count(used[-1]) == 1:
                marks.add(used[-1])
        if doubtful and not marks and separator != ";":
            raise InvalidInputError(f"'{doubtful}' may hold a decimal or a thousands comma")
        self._mixed = len(marks) == 2
        self._decimal = "," if marks == {","} or (doubtful and not marks) else "."
        mark, group = re.escape(self._decimal), "[. ']" if self._decimal == "," else "[, ']"
        self._grouping = re.compile(rf"[^\deE+\-{mark}]")
        self._form = re.compile(
            rf"[-+]?(?:\d*|\d{{1,3}}(?:{group}\d{{3}})+)(?:{mark}\d*)?(?:[eE][-+]?\d+)?"
        )

    def read(self, cell: str) -> tuple[float, str]:
        """The number, and any unit written after it."""
        found = _NUMBER.fullmatch(cell)
        digits = found[1].replace("−", "-") if found else ""
        if self._mixed and "," in digits and "." not in digits:
            if _MAY_BE_GROUPED.fullmatch(digits):
                raise InvalidInputError(f"'{cell}' may hold a decimal or a thousands comma")
            digits = digits.replace(",", ".")
        if not found or not self._form.fullmatch(digits):
            raise InvalidInputError(f"'{cell[:40]}' is not a number")
        return float(self._grouping.sub("", digits).replace(",", ".")), found[2]
