import numpy as np
import pytest
from scipy import stats

from dgrn.device import choose_device, get_device
from dgrn.device.devices import self_test
from dgrn.device.lanes import (
    LANES,
    lane,
    mix,
    store,
    u32,
    uniform,
)
from dgrn.errors import DeviceError
from tests.support.cuda import DEVICES
from tests.support.vocabulary import check_vocabulary


@pytest.mark.parametrize("name", DEVICES)
def test_the_vocabulary_means_what_numpy_means(name):
    check_vocabulary(name)


def last_axis(item, array, lengths):
    lengths[item] = array[item][0].shape[0]


@pytest.mark.parametrize("name", DEVICES)
def test_arrays_with_empty_or_single_axes_can_be_indexed(name):
    device = get_device(name)
    xp, lengths = device.xp, device.empty(3)
    for array in (xp.zeros((3, 2, 0)), xp.zeros((3, 4))[:, None], xp.zeros((1, 3, 2)).transpose(1, 2, 0)):
        device.launch(last_axis, 3, array, lengths)
        assert device.get(lengths).tolist() == [array.shape[2]] * 3


def draw(item, out, scalars):
    store(out[item], 0, uniform(mix(u32(lane())), item))
    scalars[item] = uniform(mix(u32(5)), item)


@pytest.mark.parametrize("name", DEVICES)
def test_random_streams_are_uniform_and_unrelated(name):
    device = get_device(name)
    out, scalars = device.empty(20_000, LANES), device.empty(20_000)
    device.launch(draw, len(out), out, scalars)
    out = device.get(out)
    assert 0 < out.min() < out.max() < 1
    assert stats.kstest(out.ravel(), "uniform").pvalue > 0.001
    neighbours = np.corrcoef(np.hstack([out[1:], out[:-1]]).T) - np.eye(2 * LANES)
    assert abs(neighbours).max() < 0.035
    np.testing.assert_array_equal(device.get(scalars), out[:, 5])


@pytest.mark.parametrize("name", DEVICES)
def test_the_self_test_notices_a_kernel_that_does_nothing(name, monkeypatch):
    device = get_device(name)
    self_test(device)
    monkeypatch.setattr(device, "launch", lambda *arguments: None)
    with pytest.raises(DeviceError, match="self-test"):
        self_test(device)


def test_a_gpu_that_was_asked_for_is_never_replaced():
    with pytest.raises(DeviceError, match="no driver"):
        choose_device("gpu", "there is no driver")
    assert choose_device("auto", "there is no driver") == ("cpu", "Device: CPU, because there is no driver.")
    assert choose_device("auto", None)[0] == "gpu"
    assert choose_device("cpu", None)[0] == "cpu"
