"""Which device is taken, and which extra is advised, on machines that this one pretends to be."""

import ctypes
import shutil
import subprocess

import pytest

import dgrn
from dgrn.device import choice, devices
from dgrn.device.choice import Cards

DRIVER = """
int cuInit(int flags) { return 0; }
int cuDriverGetVersion(int *version) { *version = 12040; return 0; }
int cuDeviceGetCount(int *count) { *count = 2; return 0; }
int cuDeviceGet(int *card, int index) { *card = 10 + index; return 0; }
int cuDeviceGetAttribute(int *value, int which, int card) { *value = which == 75 ? card - 3 : card - 10; return 0; }
"""
V100, A100 = Cards(13000, [70]), Cards(13000, [80])


def small_run(**keywords):
    return dgrn.double_ot(*dgrn.simulate_samples(40, 12)[:2], paired=True, **keywords)


@pytest.mark.skipif(not shutil.which("cc"), reason="there is no C compiler")
def test_the_driver_is_asked_for_its_release_and_its_cards(tmp_path, monkeypatch):
    subprocess.run(["cc", "-shared", "-xc", "-", "-o", tmp_path / "driver.so"], input=DRIVER, text=True, check=True)
    driver = ctypes.CDLL(tmp_path / "driver.so")
    monkeypatch.setattr(choice.ctypes, "CDLL", lambda name: driver)
    assert choice._cards() == Cards(12040, [70, 81])


@pytest.mark.parametrize(
    ("cards", "extra"),
    [(V100, 12), (Cards(13000, [60]), 12), (Cards(13000, [90, 70]), 12), (Cards(12080, [90]), 12), (A100, 13)],
)
def test_the_advice_suits_the_driver_and_the_oldest_card(monkeypatch, cards, extra):
    monkeypatch.setattr(choice, "_cards", lambda: cards)
    assert choice.install_advice() == f"install dgrn with its cuda{extra} extra"


@pytest.mark.parametrize("place", [{}, {"cluster": "local"}])
@pytest.mark.parametrize(("cards", "cause"), [(V100, "capability 7.0"), (Cards(12080, [90]), "needs a newer driver")])
def test_cuda13_where_it_cannot_work_gives_way_to_the_cpu(monkeypatch, caplog, cards, cause, place):
    if pytest.importorskip("cupy", reason="needs the nvrtc extra").cuda.nvrtc.getVersion()[0] != 13:
        pytest.skip("needs CUDA 13")
    monkeypatch.setattr(choice, "_cards", lambda: cards)
    with caplog.at_level("INFO", "dgrn"):
        assert small_run(**place).info["device"] == "cpu"
    assert cause in caplog.text and "cuda12 extra" in caplog.text
    with pytest.raises(dgrn.DeviceError, match=cause):
        small_run(device="gpu", **place)


def test_a_card_that_fails_its_self_test_gives_way_to_the_cpu(monkeypatch, caplog):
    def get_device(name):
        raise dgrn.DeviceError("The GPU cannot be used: out of memory.")

    monkeypatch.setattr(devices, "gpu_problem", lambda: None)
    monkeypatch.setattr(devices, "get_device", get_device)
    with caplog.at_level("INFO", "dgrn"):
        assert small_run().info["device"] == "cpu"
    assert "Device: CPU, because the GPU cannot be used: out of memory." in caplog.text
