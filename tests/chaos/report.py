"""What a run found."""

from collections import Counter
from dataclasses import dataclass, field
from typing import NamedTuple


class Check(NamedTuple):
    name: str
    passed: bool
    found: str
    problems: tuple = ()


def without(name, found, problems):
    """A check that passes if there are no problems."""
    problems = tuple(problems)
    return Check(name, not problems, found, problems)


@dataclass
class Report:
    faults: list = field(default_factory=list)
    """The kind and target of each."""
    checks: list = field(default_factory=list)
    apart: Counter = field(default_factory=Counter)
    """Incidents that no reading raised, by what did."""

    @property
    def passed(self):
        return all(each.passed for each in self.checks)

    def __str__(self):
        lines = [f"{len(self.faults)} faults:"]
        for kind in dict.fromkeys(kind for kind, _ in self.faults):
            targets = Counter(target for its, target in self.faults if its == kind)
            lines.append(f"  {kind}: {', '.join(f'{t} ×{n}' for t, n in sorted(targets.items()))}")
        lines.append("Listed apart:" + " nothing" * (not self.apart))
        lines += [f"  {count} × {what}" for what, count in self.apart.most_common()]
        for check in self.checks:
            lines.append(f"{'ok    ' if check.passed else 'FAILED'} {check.name}: {check.found}")
            lines += [f"         {each}" for each in check.problems[:8]]
            if len(check.problems) > 8:
                lines.append(f"         and {len(check.problems) - 8} more")
        return "\n".join(lines)
