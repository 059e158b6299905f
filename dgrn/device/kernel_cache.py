"""Keeps compiled CPU kernels on disk. Whatever goes wrong with that costs a compilation, and nothing else.

numba's own cache raises where it cannot write or finds a damaged file, and its index can hand one type of processor the
code of another that compiled at the same moment. Here each compilation is one checksummed file, named after all that
decides its code. This is the only module that uses the private names of numba's cache.
"""

import hashlib
import logging
import os
import pickle
import sys
import uuid
from contextlib import suppress
from pathlib import Path
from typing import Any

import llvmlite
import numba
from numba.core import serialize
from numba.core.caching import NullCache
from numba.core.compiler import CompileResult

CHECKSUM_BYTES = hashlib.sha256().digest_size


def folders() -> list[Path]:
    """Where kernels are looked for. A new one goes to the first that takes it."""
    chosen = os.environ.get("NUMBA_CACHE_DIR")
    if chosen:
        return [Path(chosen) / "dgrn"]
    users = os.environ.get("XDG_CACHE_HOME") or os.path.expanduser("~/.cache")  # noqa: PTH111 (never raises)
    return [Path(__file__).parent / "__pycache__", Path(users) / "dgrn"]


def _layout(kind: Any) -> Any:
    """An argument's type in full: the name of a named tuple's type leaves out its fields."""
    return str(kind), getattr(kind, "fields", ()), [_layout(member) for member in getattr(kind, "types", ())]


class _KernelCache(NullCache):
    def __init__(self, name: str, source: str) -> None:
        self.name, self.source = name, source

    def _file(self, signature: Any, codegen: Any) -> str:
        tools = sys.implementation.cache_tag, numba.__version__, llvmlite.__version__
        decisive = self.source, tools, codegen.magic_tuple(), [_layout(kind) for kind in signature]
        return f"{self.name}-{hashlib.sha256(repr(decisive).encode()).hexdigest()[:24]}.kernel"

    def load_overload(self, sig: Any, target_context: Any) -> Any:
        target_context.refresh()
        for folder in folders():
            with suppress(Exception):
                content = (folder / self._file(sig, target_context.codegen())).read_bytes()
                checksum, code = content[:CHECKSUM_BYTES], content[CHECKSUM_BYTES:]
                if hashlib.sha256(code).digest() == checksum:
                    return CompileResult._rebuild(target_context, *pickle.loads(code))
        logging.getLogger("dgrn").info("Compiling the %s kernel; later runs reuse it.", self.name)
        return None

    def save_overload(self, sig: Any, cres: Any) -> None:
        for folder in folders():
            partial = folder / f"{uuid.uuid4().hex}.partial"
            with suppress(Exception):
                try:
                    code = serialize.dumps(cres._reduce())
                    folder.mkdir(parents=True, exist_ok=True)
                    partial.write_bytes(hashlib.sha256(code).digest() + code)
                    partial.replace(folder / self._file(sig, cres.codegen))
                    return
                finally:
                    partial.unlink(missing_ok=True)
        logging.getLogger("dgrn").info("The kernel could not be saved. Set NUMBA_CACHE_DIR to a folder with room.")


def keep_on_disk(dispatcher: Any, name: str, source: str) -> None:
    """Give a numba function this cache. ``source`` changes whenever the code that it is compiled from does."""
    dispatcher._cache = _KernelCache(name, source)
