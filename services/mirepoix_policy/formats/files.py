"""Opens a file, a folder or a zip, and tells the formats apart."""

import io
import json
import os
import re
import zipfile
import zlib
from collections.abc import Callable, Iterator
from pathlib import Path, PurePath
from typing import TYPE_CHECKING
from urllib.parse import unquote, urlsplit

from mirepoix.errors import InvalidInputError
from mirepoix_policy.formats import limits
from mirepoix_policy.formats.outcomes import NO_INGREDIENTS, Outcome, Unreadable
from mirepoix_policy.formats.records import recipes_in
from mirepoix_policy.recipe import Recipe

# The parsers of pages and of Markdown are slow to import, so they wait until they are needed.
if TYPE_CHECKING:
    from mirepoix_policy.formats.markdown import Follow, Follower

_MARKDOWN = {".md", ".markdown"}
_JSON = {".json", ".jsonld", ".jsonl", ".ndjson"}
_PAGES = {".html", ".htm", ".xhtml"}
_JSON_START = re.compile(rb"(?:\xef\xbb\xbf)?\s*(?:\{|\[\s*[\[\]{])")
_PAGE_START = re.compile(rb"(?:\xef\xbb\xbf)?\s*<(?:!doctype|html|head|script|\?xml)", re.I)
_JSON_LINE = re.compile(r'\{ ?"')
_ZIP_STARTS = (b"PK\x03\x04", b"PK\x05\x06")
_BROKEN_ZIP = (zipfile.BadZipFile, zlib.error, EOFError, RuntimeError, ValueError)


def read_recipes(path: Path) -> Iterator[Outcome]:
    """Each recipe in a file or folder, in order, or why it could not be read. Never empty."""
    return _never_empty(str(path), lambda: _in_folder(path) if path.is_dir() else _in_file(path))


def recipes_in_bytes(data: bytes, name: str) -> Iterator[Outcome]:
    """As `read_recipes`, for a file that someone sent. No link is followed."""
    if data.startswith(_ZIP_STARTS):
        return _never_empty(name, lambda: _in_zip(io.BytesIO(data), name))
    return _never_empty(name, lambda: _in_bytes(data, PurePath(name), name, _no_follower))


def _never_empty(where: str, read: Callable[[], Iterator[Outcome]]) -> Iterator[Outcome]:
    found = False
    try:
        for outcome in read():
            found = True
            yield outcome
        if not found:
            raise InvalidInputError("it holds no recipe")
    except InvalidInputError as error:
        yield Unreadable(where, str(error))
    except OSError as error:
        yield Unreadable(where, error.strerror or str(error))


def _is_wanted(name: PurePath) -> bool:
    hidden = any(part.startswith((".", "__MACOSX")) for part in name.parts)
    return name.suffix.lower() in _MARKDOWN | _JSON | _PAGES and not hidden


def _in_folder(folder: Path) -> Iterator[Outcome]:
    for file in sorted(folder.rglob("*")):
        if file.is_file() and (_is_wanted(file.relative_to(folder)) or file.suffix == ".zip"):
            yield from read_recipes(file)


def _in_file(file: Path) -> Iterator[Outcome]:
    data = _start_of(file, limits.MAX_JSON_BYTES)
    if data.startswith(_ZIP_STARTS):
        return _in_zip(file, str(file))
    return _in_bytes(data, file, str(file), lambda: _follower(file, {file.resolve()}))


def _start_of(file: Path, limit_bytes: int) -> bytes:
    with file.open("rb") as stream:
        return stream.read(limit_bytes + 1)


def _in_zip(file: Path | io.BytesIO, name: str) -> Iterator[Outcome]:
    """Nothing is unpacked to disk, and pictures are never opened."""
    try:
        archive = zipfile.ZipFile(file)
    except _BROKEN_ZIP as error:
        raise InvalidInputError(f"the zip is damaged: {error}") from None
    with archive:
        members = [each for each in archive.infolist() if _is_wanted(PurePath(each.filename))]
        limits.check_count(len(members), limits.MAX_ZIPPED_FILES, "files")
        unpacked_bytes = sum(each.file_size for each in members)
        limits.check_size(unpacked_bytes, limits.MAX_UNPACKED_BYTES, "a zip's unpacked recipes")
        for member in members:
            where = f"{name}, {member.filename}"
            try:
                limits.check_size(member.file_size, limits.MAX_JSON_BYTES, "a file")
                # Only for these does zipfile unpack no more than it is asked for.
                if member.compress_type not in (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED):
                    raise InvalidInputError("it is not compressed with Deflate; zip it again")
                with archive.open(member) as stream:
                    data = stream.read(member.file_size + 1)
                yield from _in_bytes(data, PurePath(member.filename), where, _no_follower)
            except (InvalidInputError, *_BROKEN_ZIP) as error:
                yield Unreadable(where, str(error))


def _in_bytes(data: bytes, name: PurePath, where: str, follower: "Follower") -> Iterator[Outcome]:
    suffix = name.suffix.lower()
    if not data.strip():
        raise InvalidInputError("it is empty")
    if suffix in _PAGES or (suffix not in _MARKDOWN and _PAGE_START.match(data)):
        from mirepoix_policy.formats.web_page import recipes_on_page

        return iter(recipes_on_page(data, where))
    if suffix in _JSON or (suffix not in _MARKDOWN and _JSON_START.match(data)):
        limits.check_size(len(data), limits.MAX_JSON_BYTES, "JSON")
        return _in_json(_decoded(data), where)
    from mirepoix_policy.formats.markdown import recipes_in_markdown

    limits.check_size(len(data), limits.MAX_MARKDOWN_BYTES, "Markdown")
    return recipes_in_markdown(_decoded(data), where, name.stem, follower)


def _decoded(data: bytes) -> str:
    try:
        return data.decode("utf-8-sig")
    except UnicodeDecodeError:
        raise InvalidInputError("it is not UTF-8 text; save it as UTF-8") from None


def _in_json(text: str, where: str) -> Iterator[Outcome]:
    """One value, or a value a line."""
    decoder = json.JSONDecoder(strict=False)
    try:
        document = decoder.decode(text)
    except RecursionError:
        raise InvalidInputError(f"it is nested more than {limits.MAX_DEPTH} deep") from None
    except ValueError as error:
        lines = text.strip().split("\n")
        if len(lines) < 2 or not all(map(_JSON_LINE.match, (lines[0], lines[-1]))):
            raise InvalidInputError(f"its JSON is broken: {error}") from None
        for number, line in enumerate(lines, 1):
            try:
                yield from _in_json(line, f"{where}, line {number}") if line.strip() else ()
            except InvalidInputError as fault:
                yield Unreadable(f"{where}, line {number}", str(fault))
    else:
        yield from recipes_in(document, where)


def _no_follower() -> "Follow":
    return lambda _: []


def _follower(file: Path, seen: set[Path]) -> "Follow":
    """Follows a link to a Markdown file on this disk, once."""

    def follow(link: str) -> list[Recipe]:
        if re.match(r"\w+:|//", link) or not (path := unquote(urlsplit(link).path).strip("/")):
            return []
        stem = path.removesuffix(".md")
        places = (file.parent / f"{stem}.md", file.parent / f"{PurePath(stem).name}.md")
        # Unlike Path.is_file, it accepts a name too long to be a file's.
        target = next((each.resolve() for each in filter(os.path.isfile, places)), None)
        if target is None or target in seen:
            return []
        seen.add(target)
        limits.check_count(len(seen), limits.MAX_LINKED_FILES, "linked files")
        follow_on = _follower(target, seen)
        data = _start_of(target, limits.MAX_MARKDOWN_BYTES)
        found = list(_in_bytes(data, target, str(target), lambda: follow_on))
        # A linked page with no ingredients is advice. The line itself still names the food.
        for each in found:
            if isinstance(each, Unreadable) and each.why != NO_INGREDIENTS:
                raise InvalidInputError(f"it uses {each}")
        return [each for each in found if isinstance(each, Recipe)]

    return follow
