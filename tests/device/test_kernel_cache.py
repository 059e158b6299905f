"""Trouble with the cache of compiled kernels costs a compilation. These fail if numba moves the names that it uses."""

import errno
from pathlib import Path
from typing import NamedTuple

import numba
import numpy as np
import pytest

from dgrn.device import cpu, kernel_cache


def double(item, values):
    values[item] *= 2


@pytest.fixture
def compiles(tmp_path, monkeypatch, caplog):
    """Launches a kernel as a new process would, checks its answer, and says whether it had to be compiled."""
    monkeypatch.setenv("NUMBA_CACHE_DIR", str(tmp_path))
    caplog.set_level("INFO", "dgrn")

    def launch(dtype=np.float32):
        entry, values = cpu._entry.__wrapped__(double), np.arange(3, dtype=dtype)
        caplog.clear()
        entry(3, values)
        assert values.tolist() == [0, 2, 4]
        assert ("Compiling the double kernel" in caplog.text) == bool(entry.stats.cache_misses)
        return bool(entry.stats.cache_misses)

    return launch


def test_each_signature_is_compiled_once(compiles):
    assert [compiles(dtype) for dtype in (np.float32, np.int32, np.float32, np.int32)] == [True, True, False, False]


@pytest.mark.parametrize(
    "damage", [lambda code: b"", lambda code: code[:-9], lambda code: code[:999] + bytes(64) + code[1063:]]
)
def test_a_damaged_file_is_replaced(compiles, tmp_path, damage):
    compiles()
    (file,) = (tmp_path / "dgrn").iterdir()
    file.write_bytes(damage(file.read_bytes()))
    assert [compiles(), compiles()] == [True, False]


def test_a_folder_that_cannot_be_written_gives_way_to_the_next(compiles, tmp_path, monkeypatch):
    (tmp_path / "file").touch()
    folders = [tmp_path / "file" / "cache"]
    monkeypatch.setattr(kernel_cache, "folders", lambda: folders)
    assert [compiles(), compiles()] == [True, True]
    folders.append(tmp_path / "other")
    assert [compiles(), compiles()] == [True, False]


def test_a_full_disk_leaves_nothing(compiles, tmp_path, monkeypatch):
    def write_bytes(path, content):
        path.touch()
        raise OSError(errno.EDQUOT, "Disk quota exceeded")

    monkeypatch.setattr(Path, "write_bytes", write_bytes)
    assert compiles()
    assert not list((tmp_path / "dgrn").iterdir())


def test_processors_and_orders_of_fields_have_files_of_their_own():
    class Codegen(NamedTuple):
        processor: str

        def magic_tuple(self):
            return self

    one, other = (numba.typeof(NamedTuple("Pair", [(name, int) for name in names])(1, 2)) for names in ("ab", "ba"))
    name = kernel_cache._KernelCache("kernel", "source")._file
    assert len({name([one], Codegen("haswell")), name([one], Codegen("znver4")), name([other], Codegen("znver4"))}) == 3


def test_kernels_do_without_numbas_reference_counts():
    """The option that turns them off is private."""
    for options, counted in (({}, True), (cpu.OPTIONS, False)):
        function = numba.njit(**options)(lambda values: values[1:][0])
        function(np.zeros(2))
        assert function.overloads[function.signatures[0]].target_context.enable_nrt == counted
