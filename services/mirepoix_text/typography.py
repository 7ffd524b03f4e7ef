"""One spelling for the punctuation that keyboards, transcripts and subtitles write differently."""

import re
import unicodedata

_PLAIN = str.maketrans(
    dict.fromkeys("‘’‚", "'") | dict.fromkeys("“”„", '"') | dict.fromkeys("–—", "-")
)
_MISREAD = re.compile("Â?([\x80-\x9f])")
"""Windows punctuation that was once read as Latin-1, as in MELD's own files."""


def plain(text: str) -> str:
    text = _MISREAD.sub(lambda found: bytes([ord(found[1])]).decode("cp1252", "ignore"), text)
    return " ".join(unicodedata.normalize("NFKC", text).translate(_PLAIN).split())
