import os
from pathlib import Path

import pytest

# On a busy machine, BLAS threads that wait for each other make small problems many times slower.
os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")


@pytest.fixture(scope="session")
def shared_data():
    """Public benchmark data, which is kept beside the checkout and not in it."""
    folder = Path(__file__).resolve().parents[2] / "shared" / "data"
    if not folder.is_dir():
        pytest.skip("the public benchmark data is not at ../shared/data")
    return folder


@pytest.fixture(scope="module")
def two_workers():
    """A client of two worker processes."""
    from tests.support.workers import process_cluster

    with process_cluster() as client:
        yield client
