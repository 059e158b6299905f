"""Files as bytes and as lines: unpacking, decoding, and refusing what is damaged or far too long."""

import csv
import io
import lzma
import os
import zipfile
import zlib
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa

from dgrn.data import limits
from dgrn.data.names import few, flag, plural
from dgrn.errors import InputError

_ARROW_CODECS = {".gz": "gzip", ".bgz": "gzip", ".bz2": "bz2", ".zst": "zstd"}
COMPRESSED = (*_ARROW_CODECS, ".xz", ".zip")
_CHUNK = 1 << 20
_HEADER_LINES = 10
_READ_AHEAD = 1 << 17  # the most that a decompressor takes from its file before it is needed


def is_path(source: Any) -> bool:
    return isinstance(source, str | os.PathLike)


def existing(source: Any) -> Path:
    path = Path(source).expanduser()
    if not os.path.exists(path):  # noqa: PTH110 (Path.exists raises on a name that is too long)
        raise InputError(f"There is no file {source}.")
    return path


def suffix_of(path: Path) -> str:
    """The suffix that says what a file holds once it is unpacked, in lower case."""
    return (Path(path.stem) if path.suffix.lower() in COMPRESSED else path).suffix.lower()


@contextmanager
def unreadable(label: str, kind: str) -> Iterator[None]:
    """Turn what a format's library raises on a damaged or foreign file into a refusal."""
    try:
        yield
    except InputError:
        raise
    except MemoryError:
        raise InputError(f"{label} does not fit in memory. Is it damaged? If not, ask for more memory.") from None
    except (
        *(OSError, EOFError, LookupError, ValueError, TypeError, OverflowError, NotImplementedError),
        *(lzma.LZMAError, zipfile.BadZipFile, zlib.error, csv.Error),
    ) as error:
        raise InputError(f"Cannot read {label} as {kind}: {error}. Is it complete, and of that kind?") from None


def arrow_stream(content: bytes) -> pa.NativeFile:
    """A copy that Arrow owns. Its threads may let go of it while Python exits, when they must not call Python."""
    copy = pa.BufferOutputStream()
    copy.write(content)
    return pa.BufferReader(copy.getvalue())


@dataclass(frozen=True)
class TextFile:
    """A text file, which may be compressed and can be read again and again."""

    path: Path
    label: str
    encoding: str = "utf-8"
    piped: bytes | None = None  # the content of a pipe, which can be read only once

    @classmethod
    def of(cls, path: Path, encodings: Sequence[str] = (), label: str | None = None) -> "TextFile":
        """`encodings` are the values of --encoding: NAME for all files, or FILE=NAME for one."""
        chosen = {file: name for file, _, name in (each.rpartition("=") for each in encodings)}
        own = (name for file, name in chosen.items() if file and Path(file).name == path.name)
        encoding = next(own, chosen.get("", "utf-8"))
        try:
            "a".encode(encoding)
        except (LookupError, UnicodeError):
            raise InputError(f"--encoding {encoding!r} is not known. Usual ones are cp1252 and utf-16.") from None
        with unreadable(label or path.name, "a text file"):
            return cls(path, label or path.name, encoding, None if path.is_file() else path.read_bytes())

    @contextmanager
    def reading(self) -> Iterator[None]:
        with unreadable(self.label, "a text file"):
            try:
                yield
            except UnicodeError:
                raise InputError(
                    f"{self.label} is not {self.encoding.upper()} text. Give its encoding: --encoding cp1252 for "
                    "Excel's plain CSV, or --encoding utf-16 for its Unicode Text; for this file alone, as in "
                    f"{flag('--encoding', f'{self.path.name}=utf-16')}. If it is compressed or in another format, "
                    "give it the usual suffix (.gz, .xlsx, .h5ad)."
                ) from None

    def _raw(self) -> pa.NativeFile:
        return pa.OSFile(str(self.path)) if self.piped is None else arrow_stream(self.piped)

    def _utf8(self, raw: pa.NativeFile) -> pa.NativeFile:
        suffix, stream = self.path.suffix.lower(), raw
        if suffix == ".xz":
            stream = lzma.open(raw)  # noqa: SIM115
        elif suffix == ".zip":
            archive = zipfile.ZipFile(raw)
            names = [name for name in archive.namelist() if not name.endswith("/") and "__MACOSX" not in name]
            if len(names) != 1:
                raise InputError(f"{self.label} holds {plural(len(names), 'file')} ({few(names)}). Unpack it first.")
            stream = archive.open(names[0])
        stream = pa.input_stream(stream, compression=_ARROW_CODECS.get(suffix))
        return pa.transcoding_input_stream(stream, self.encoding, "utf-8")

    def after(self, lines: Sequence[str]) -> pa.NativeFile:
        """What follows these first lines, as UTF-8 for Arrow to parse."""
        stream = self._utf8(self._raw())
        stream.read(sum(len(line.encode()) for line in lines))
        if self.encoding == "utf-8" and self.path.suffix.lower() not in (".xz", ".zip"):
            return stream
        return arrow_stream(b"".join(iter(lambda: stream.read(_CHUNK), b"")))

    def lines(self) -> Iterator[str]:
        """The lines with their ends. A byte order mark stays on the first, so that bytes can be counted."""
        with self.reading(), io.TextIOWrapper(self._utf8(self._raw()), encoding="utf-8", newline="") as text:
            while line := text.readline(limits.MAX_LINE + 1):
                if "\0" in line:
                    raise UnicodeError
                if len(line) > limits.MAX_LINE:
                    raise InputError(
                        f"A line of {self.label} is too long; the limit is {limits.MAX_LINE:,} characters."
                    )
                yield line

    def check_length(self, most: int, remedy: str = "") -> None:
        """Refuse more than `most` lines, holding none of them.

        Counting stops once the share of the file read so far shows that it will not come near.
        """
        with self.reading():
            raw = self._raw()
            size, stream, count, skipped = raw.size(), self._utf8(raw), 0, 0
            while chunk := stream.read(_CHUNK):
                count += int(np.count_nonzero(np.frombuffer(chunk, np.uint8) == ord("\n"))) or chunk.count(b"\r")
                if count > most + min(most // 10, limits.MAX_PREAMBLE):
                    raise InputError(f"{self.label} has too many rows; the limit is {most:,}. {remedy}".strip())
                if count < _HEADER_LINES:  # they may compress less than the rest
                    skipped = raw.tell()
                elif 2 * count * (size - skipped) < most * (raw.tell() - skipped - _READ_AHEAD):
                    return
