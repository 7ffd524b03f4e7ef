"""Turns a sensor log's bytes into a sheet."""

import gzip
import io
import zlib
from collections.abc import Sequence

from mirepoix.errors import InvalidInputError
from mirepoix.messages import MIB
from mirepoix_lab.replay.json_lines import is_json, read_json
from mirepoix_lab.replay.layouts import add_table
from mirepoix_lab.replay.renames import Renames
from mirepoix_lab.replay.sheet import Sheet
from mirepoix_lab.replay.table import read_table

MAX_UNPACKED_BYTES = 256 * MIB
_GZIP = b"\x1f\x8b"


def read_sheet(data: bytes, renames: Renames, header: Sequence[str] = ()) -> Sheet:
    try:
        text = (_unpacked(data) if data.startswith(_GZIP) else data).decode("utf-8-sig")
    except UnicodeDecodeError as error:
        raise InvalidInputError("it is not UTF-8 text; save it as 'CSV UTF-8'") from error
    if not text.strip():
        raise InvalidInputError("it is empty")
    if is_json(text) and not header:
        sheet = read_json(text, renames)
    else:
        table = read_table(text, renames, header)
        sheet = Sheet(table.separator)
        add_table(sheet, table)
    if not sheet.series:
        cause = f"no row could be read; {sheet.faults[0]}" if sheet.faults else "it has no readings"
        raise InvalidInputError(cause)
    return sheet


def _unpacked(data: bytes) -> bytes:
    try:
        unpacked = gzip.GzipFile(fileobj=io.BytesIO(data)).read(MAX_UNPACKED_BYTES + 1)
    except (OSError, EOFError, zlib.error) as error:
        raise InvalidInputError(f"its gzip is broken: {error}") from error
    if len(unpacked) > MAX_UNPACKED_BYTES:
        raise InvalidInputError(
            f"unpacked, it is over the limit of {MAX_UNPACKED_BYTES // MIB} MiB"
        )
    return unpacked
