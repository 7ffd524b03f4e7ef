"""A column's heading: its name, and its unit."""

import re
from dataclasses import dataclass

SECONDS_IN = {
    spelling: length_s
    for length_s, spellings in {
        1e-9: "ns",
        1e-6: "us µs μs",
        1e-3: "ms millis milliseconds",
        1: "s sec secs second seconds",
        60: "min mins minute minutes",
        3600: "h hr hrs hour hours",
        86_400: "d day days",
    }.items()
    for spelling in spellings.split()
}
_TIME_WORDS = {
    "time",
    "timestamp",
    "datetime",
    "date",
    "elapsed",
    "offset",
    "ts",
    "epoch",
    "zeit",
    "created",
    "recorded",
    "changed",
    "updated",
}
_TIME_FILLER = {"and", "at", "stamp", "unix", "utc", "local", "t", "last"}
_MAX_HEADING = 256
_BRACKETED = re.compile(r"(.*?)[\s_]*[(\[]([^()\[\]]*)[)\]]")
_SUFFIXED = re.compile(
    r"(.+?)(?:[\s_,/]+in)?[\s_,/]+"
    r"((?:°|º|deg_?)?[cfk]|celsius|fahrenheit|kelvin|1/m|%/ft|%/m|db/m|per[_ ]m"
    rf"|k?w|watts?|pp[mb]|% ?lel|lel|%|pct|percent|{'|'.join(SECONDS_IN)})",
    re.IGNORECASE,
)


@dataclass(frozen=True)
class Heading:
    name: str
    unit: str

    @classmethod
    def of(cls, text: str) -> "Heading":
        """Reads `pan (°C)`, `pan [°C]`, `pan °C` and `pan_temp_c`."""
        if len(text) > _MAX_HEADING:
            return cls(text, "")
        if found := _BRACKETED.fullmatch(text) or _SUFFIXED.fullmatch(text):
            return cls(found[1], re.sub("(?i)^per[_ ]m$", "1/m", found[2].strip()))
        return cls(text, text if text.lower() in (*SECONDS_IN, "watts") else "")

    @property
    def words(self) -> set[str]:
        return set(re.findall(r"[^\W_]+", self.name.lower()))

    @property
    def is_time(self) -> bool:
        if self.unit.lower() in SECONDS_IN and self.words <= {"t", self.unit.lower()}:
            return True
        return bool(self.words & _TIME_WORDS) and self.words <= _TIME_WORDS | _TIME_FILLER
