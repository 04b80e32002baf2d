"""The trainer's kernels give what torch gives, and never get an address of the wrong kind."""

import pytest
import torch

from gpu_pz._statistics.program import ARGUMENTS
from gpu_pz.train import _kernels
from gpu_pz.train._algorithms.adam import Adam
from gpu_pz.train._algorithms.kernel_losses import with_kernel
from gpu_pz.train._draws import Draws
from gpu_pz.train._networks.dense import dense, dense_with_kernel
from gpu_pz.train._networks.moments import Moments
from tests.train.fused_cases import Case, assert_near, gradient, on_torch


def test_their_losses_are_torchs_whatever_the_shapes_and_masks():
    for case in map(Case, range(12)):
        for make in (case.policy_loss(), case.value_loss()):
            with on_torch():
                loss, minibatch = make(), case.minibatch()
            assert_near(gradient(with_kernel(loss), minibatch), gradient(loss, minibatch))


@pytest.mark.parametrize("shape", [(1, 1, 1), (3, 5, 7), (2, 3, 300), (3, 7, 2**16)])
@pytest.mark.parametrize("rectified", [False, True])
def test_a_layer_and_its_gradient_are_torchs(shape, rectified, device):
    (runs, outputs, n), generator = shape, torch.Generator().manual_seed(0)
    sizes = (runs, outputs, 4), (runs, outputs + 2, 1), (runs, 4, n), shape
    # Small whole numbers, so that no order of sums rounds.
    weight, bias, columns, slopes = (
        torch.randint(-3, 4, size, generator=generator).float().to(device) for size in sizes
    )

    def results(layer):
        inputs = [part.detach().requires_grad_() for part in (weight, bias[:, 2:], columns)]
        sums = layer(*inputs, rectified)
        return [sums, *torch.autograd.grad(sums, inputs, slopes)]

    torch.testing.assert_close(results(dense_with_kernel), results(dense), rtol=0, atol=0)
    bias[0] = torch.nan
    assert dense_with_kernel(weight, bias[:, 2:], columns, rectified)[0].isnan().all()


def test_every_pointer_has_a_dtype():
    for name, dtypes in _kernels._POINTERS.items():
        assert len(dtypes) == ARGUMENTS[name][0]


@pytest.mark.parametrize("dtype", [torch.float16, torch.bfloat16, torch.float64])
def test_floats_of_another_size_are_refused(dtype):
    values = torch.zeros(1, 4, dtype=dtype)
    with pytest.raises(TypeError, match="default dtype"):
        Draws([0], 0, torch.tensor(0)).fill(values, gaussian=True)
    with pytest.raises(TypeError, match="default dtype"):
        Adam(values).step(values, torch.ones(1), torch.ones(1))
    assert not values.any()


def test_rows_that_no_kernel_reads_are_refused():
    with pytest.raises(TypeError, match=r"takes torch\.float32 on cpu, not torch\.float16"):
        Moments(1, 1).add(torch.zeros(1, 4, 1).half(), torch.ones(1, 4).bool())


def test_a_tensor_on_another_device_is_refused():
    with pytest.raises(TypeError, match="on meta"):
        Draws([0], 0, torch.tensor(0)).fill(torch.zeros(1, 4, device="meta"), gaussian=True)


@pytest.mark.parametrize("make", [Case.policy_loss, Case.value_loss])
def test_autocast_only_rounds_a_kernels_loss(make):
    case = Case(1, rows=200)
    loss, minibatch = with_kernel(make(case)()), case.minibatch()
    terms, slopes = gradient(loss, minibatch)
    with torch.autocast("cpu"):
        rounded_terms, rounded_slopes = gradient(loss, minibatch)
    torch.testing.assert_close(rounded_terms, terms, rtol=0.02, atol=0.01)
    assert (rounded_slopes - slopes).norm() < 0.1 * slopes.norm()
