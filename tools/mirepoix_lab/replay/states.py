"""On and off, as logs write them."""

_ON = "true on yes y detected wet occupied present alarm triggered active low wahr vrai"
_OFF = "false off no n clear dry vacant unoccupied absent normal ok inactive falsch faux"

WORDS = dict.fromkeys(_ON.split(), True) | dict.fromkeys([*_OFF.split(), "not detected"], False)
DIGITS = {
    f"{digit}{ending}": bool(digit)
    for digit in (0, 1)
    for ending in ("", ".0", ",0", ".00", ",00", ".000")
}
STATES = WORDS | DIGITS
