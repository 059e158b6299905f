"""Files that are whole or absent."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import pyarrow as pa

from dgrn.errors import InputError

_CODECS = {".gz": "gzip", ".bz2": "bz2", ".zst": "zstd"}


@contextmanager
def replacing(path: Path) -> Iterator[Path]:
    """A temporary path, which takes this one's place once it has been written."""
    partial = path.with_name(f".{path.name}.partial")
    try:
        yield partial
        partial.replace(path)
    finally:
        partial.unlink(missing_ok=True)


def sync(path: Path) -> None:
    """Have the file on disk, so that a crash of the machine cannot leave it short."""
    with path.open("rb") as file:
        os.fsync(file.fileno())


@contextmanager
def open_output(path: Path) -> Iterator[Any]:
    """A binary stream that becomes this file when it is closed, compressed if the name ends in .gz, .bz2 or .zst."""
    with replacing(path) as partial, pa.output_stream(partial, _CODECS.get(path.suffix), 1 << 16) as stream:
        yield stream


def writable(name: str | Path, overwrite: bool) -> Path:
    """The path of a file that may be written; its folder is made."""
    path = Path(name).expanduser()
    if path.exists() and not path.is_file():
        raise InputError(f"{name} is {'a folder' if path.is_dir() else 'not a regular file'}. Name the file to write.")
    if path.exists() and not overwrite:
        raise InputError(f"{name} exists. Choose another name, or replace it with --overwrite.")
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
    except OSError as error:
        raise InputError(f"Cannot write to {path.parent}: {error.strerror}.") from error
    if not os.access(path.parent, os.W_OK):
        raise InputError(f"Cannot write to {path.parent}. Choose another place with -o.")
    return path.resolve()


def starts_with_mark(path: Path, mark: bytes) -> bool:
    """Whether this is a file that has the mark in its first lines."""
    if not path.is_file():
        return False
    with path.open("rb") as file:
        return mark in file.read(512)


def is_report(path: Path) -> bool:
    """Whether dgrn wrote this page."""
    return starts_with_mark(path, b'<meta name="generator" content="dgrn')
