"""Runs under ulimit -v and -d, which is how Grid Engine limits memory."""

import resource
import subprocess
from functools import partial

import pytest

import dgrn
from tests.support.runs import DGRN, assert_same_edges, write_samples

GENES = 14_000  # their tiles take 780 MB


@pytest.fixture(scope="module")
def tables(tmp_path_factory):
    return write_samples(tmp_path_factory.mktemp("tables"), GENES, 12)


def limited(tables, out, kind, limit):
    words = [*DGRN, "ot", *tables, "--paired", "--top", "2000", "--no-store-cost", "--device", "cpu", "-o", out]
    return subprocess.run(
        words, capture_output=True, text=True, preexec_fn=partial(resource.setrlimit, kind, [limit] * 2)
    )


@pytest.fixture(scope="module")
def unlimited(tables):
    return dgrn.double_ot(*tables, paired=True, top=2000, device="cpu")


@pytest.mark.parametrize(("kind", "limit"), [(resource.RLIMIT_AS, 1300 * 10**6), (resource.RLIMIT_DATA, 10**9)])
def test_fewer_tiles_are_kept_and_the_edges_are_the_same(tables, unlimited, tmp_path, kind, limit):
    done = limited(tables, tmp_path, kind, limit)
    assert done.returncode == 0, done.stderr
    found = dgrn.open_run(tmp_path)
    assert 0 < found.info["plan"]["tiles_kept"] < found.info["plan"]["tiles"]
    assert_same_edges(found, unlimited)


def test_a_limit_that_is_too_low_is_named(tables, tmp_path):
    done = limited(tables, tmp_path, resource.RLIMIT_AS, 750 * 10**6)
    assert (done.returncode, "Raise the job's ulimit -v" in done.stderr) == (2, True), done.stderr
