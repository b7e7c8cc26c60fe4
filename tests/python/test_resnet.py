"""A trained ResNet-18, whose weights are timm's `resnet18.a1_in1k` (Apache 2.0)."""

import pytest
import torch
import torch.nn.functional as F

import ck_jit.torch as ours
from support import DEVICE, random


@pytest.fixture(scope="module")
def weights():
    hub = pytest.importorskip("huggingface_hub")
    files = pytest.importorskip("safetensors.torch")
    try:
        path = hub.hf_hub_download("timm/resnet18.a1_in1k", "model.safetensors")
    except OSError as error:
        pytest.skip(f"the weights could not be downloaded: {error}")
    return files.load_file(path, DEVICE)


def resnet(module, weights, x):
    def normed(x, conv, norm, stride=1):
        weight = weights[f"{conv}.weight"].to(x.dtype)
        y = module.conv2d(x, weight, None, stride, weight.shape[-1] // 2)
        names = "running_mean", "running_var", "weight", "bias"
        return F.batch_norm(y, *(weights[f"{norm}.{name}"].to(x.dtype) for name in names))

    x = F.max_pool2d(normed(x, "conv1", "bn1", 2).relu(), 3, 2, 1)
    for block in (f"layer{stage}.{i}" for stage in (1, 2, 3, 4) for i in (0, 1)):
        halves = f"{block}.downsample.0.weight" in weights
        y = normed(x, f"{block}.conv1", f"{block}.bn1", 2 if halves else 1).relu()
        skip = normed(x, f"{block}.downsample.0", f"{block}.downsample.1", 2) if halves else x
        x = (normed(y, f"{block}.conv2", f"{block}.bn2") + skip).relu()
    return F.linear(x.mean((2, 3)), *(weights[f"fc.{y}"].to(x.dtype) for y in ("weight", "bias")))


def test_the_logits_are_the_stock_ones(weights):
    image = F.interpolate(random(1, 3, 9, 11), (72, 88), mode="bicubic")
    logits, expected = resnet(ours, weights, image), resnet(F, weights, image.double())
    assert expected.std() > 0.5
    torch.testing.assert_close(logits.double(), expected, rtol=0, atol=1e-4)
