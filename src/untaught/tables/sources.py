"""Opens a file, tells its format from its first bytes, and hands it to that format's reader."""

import gzip
import io
import json
import re
import sys
import zlib
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import IO, Any

import numpy as np
import polars as pl

from untaught.core.errors import InputError
from untaught.tables.content import Content, file_content, is_ascii
from untaught.tables.delimited import from_delimited
from untaught.tables.excel import from_workbook
from untaught.tables.frames import from_frame
from untaught.tables.rectangle import Cells, Hints

MAX_UNPACKED_BYTES = 4 * 10**9

TYPED: dict[bytes, tuple[str, Callable[[io.BytesIO], Any]]] = {
    b"PAR1\x15": ("Parquet", pl.read_parquet),
    b"ARROW1\0": ("Arrow", pl.read_ipc),
    b"\xff\xff\xff\xff": ("Arrow", pl.read_ipc_stream),
    b"\x93NUMPY": ("a NumPy array without pickled objects", np.load),
}
WORKBOOKS = (b"PK\x03\x04", b"\xd0\xcf\x11\xe0")
_BETWEEN_RECORDS = r"(?:[\s,]|(?:#|//|```).*+)*+"  # comment lines, too
JSON = re.compile(_BETWEEN_RECORDS.encode() + rb'(\[\s*)?\{\s*"(?:[^"\\]|\\.)*"\s*:')


def from_file(file: Path | IO[Any] | None, name: str, hints: Hints) -> Cells:
    """The cells of a path, an open file, or standard input (None)."""
    content = content_of(file, name)
    if isinstance(content, str):
        content, hints = content.encode(errors="replace"), hints._replace(encoding="utf-8")
    if content[:2] == b"\x1f\x8b":
        content = unpacked(content, name)
    if content[:4] in WORKBOOKS:
        return from_workbook(content[:], name, hints)
    if hints.sheet is not None:
        raise InputError(f"--sheet is for Excel workbooks, and {name} is not one.")
    for magic, (kind, read) in TYPED.items():
        if content[: len(magic)] == magic:
            try:
                table = read(io.BytesIO(content))
            except (Exception, pl.exceptions.PanicException) as error:
                cause = str(error).partition("\n")[0][:200]
                raise InputError(f"Cannot read {name} as {kind}: {cause}") from error
            return from_frame(table, name, hints)
    content = as_utf8(content, name, hints)
    if JSON.match(content):
        return from_frame(list(_json_records(str(content, "utf-8"), name)), name, hints)
    return from_delimited(content, name, hints)


def content_of(file: Path | IO[Any] | None, name: str) -> Content | str:
    if file is None and (sys.stdin is None or sys.stdin.isatty()):
        raise InputError("Nothing is piped to standard input. Give a file, or pipe a table in.")
    if isinstance(file, Path) and file.is_dir():
        raise InputError(f"{file} is a folder. Give one of the tables in it.")
    try:
        return file_content(file) if isinstance(file, Path) else (file or sys.stdin.buffer).read()
    except OSError as error:
        where = file if isinstance(file, Path) else name
        raise InputError(f"Cannot read {where}: {error.strerror or error}.") from error


def unpacked(content: Content, name: str) -> bytes:
    result = io.BytesIO()
    try:
        with gzip.open(io.BytesIO(content)) as file:
            while result.write(file.read(2**24)):
                if result.tell() > MAX_UNPACKED_BYTES:
                    limit = MAX_UNPACKED_BYTES // 10**9
                    raise InputError(f"{name} unpacks to over {limit} GB. Unpack it first.")
    except (OSError, EOFError, zlib.error) as error:
        raise InputError(f"Cannot unpack {name}: it is damaged or cut short.") from error
    return result.getvalue()


def as_utf8(content: Content, name: str, hints: Hints) -> Content:
    encoding = hints.encoding or hints.fitted_encoding
    binary = InputError(
        f"Cannot read {name}: it is not text, Excel, Parquet, Arrow or .npy. "
        "If it is UTF-16 text, add --encoding utf-16."
    )
    if encoding or not is_ascii(content):
        try:
            text = str(content, encoding or "utf-8").removeprefix("\ufeff")
            if encoding and not hints.encoding:
                _check_fitted_encoding(content, text, encoding, name)
            content = text.encode()
        except LookupError as error:
            raise InputError(f"--encoding {encoding} is unknown. Try cp1252 or utf-16.") from error
        except UnicodeError as error:
            if not encoding and b"\0" in content[:4096]:
                raise binary from error
            line = len((content[: getattr(error, "start", 0)] + b".").splitlines())
            raise InputError(
                f"Line {line} of {name} is not {encoding or 'UTF-8'} text. Name its encoding with "
                "--encoding: most files are utf-8, and those from Excel on Western Windows cp1252."
            ) from error
    if content[:4096].count(b"\0") > 1 + min(len(content), 4096) // 50:  # more than strays
        raise binary
    return content


def _check_fitted_encoding(content: Content, text: str, encoding: str, name: str) -> None:
    """Encodings such as cp1252 take nearly any bytes, so they would garble UTF-8 unnoticed."""
    try:
        other = str(content, "utf-8-sig")
    except UnicodeError:
        return
    if other != text and "\0" not in other:
        raise InputError(
            f"The model was fitted on {encoding} text, but {name} also reads as UTF-8, with other "
            f"letters. Say which it is with --encoding utf-8 or --encoding {encoding}."
        )


def _json_records(text: str, name: str) -> Iterator[dict[str, Any]]:
    """The objects of JSON Lines or of one JSON array.

    Polars' reader fails on, or empties, a field whose type changes from line to line.
    """
    decoder, space = json.JSONDecoder(), re.compile(_BETWEEN_RECORDS)
    end = 0
    while (gap := space.match(text, end)) and (start := gap.end()) < len(text):
        try:
            value, end = decoder.raw_decode(text, start)
            for record in value if isinstance(value, list) else [value]:
                yield _flat(record)
        except (ValueError, AttributeError, RecursionError) as error:
            line = text.count("\n", 0, start) + 1
            raise InputError(f"Line {line} of {name} does not start a JSON object.") from error


def _flat(record: dict[str, Any], prefix: str = "") -> dict[str, Any]:
    flat = {}
    for key, value in record.items():
        if isinstance(value, dict):
            flat.update(_flat(value, f"{prefix}{key}."))
        elif isinstance(value, list):
            flat[prefix + key] = json.dumps(value, ensure_ascii=False)
        else:
            flat[prefix + key] = value
    return flat
