"""The plug-in, with vLLM's own classes. No engine is started."""

from types import SimpleNamespace

import pytest
import torch
import torch.nn.functional as F

import ck_jit
from ck_jit._vllm import register
from support import DEVICE, assert_close, default_context, random

pytest.importorskip("vllm", reason="vLLM is not installed")


@pytest.fixture(scope="module", autouse=True)
def engine(tmp_path_factory):
    from vllm import config, distributed

    store = tmp_path_factory.mktemp("vllm") / "store"
    settings = config.VllmConfig(device_config=config.DeviceConfig(DEVICE))
    with pytest.MonkeyPatch.context() as patch, config.set_current_vllm_config(settings):
        patch.setenv("CK_JIT_VLLM", "1")
        register()
        distributed.init_distributed_environment(1, 0, f"file://{store}", 0, backend="gloo")
        distributed.initialize_model_parallel(1, 1)
        with torch.no_grad(), torch.device(DEVICE):
            yield settings
        distributed.destroy_model_parallel()
        distributed.destroy_distributed_environment()


def loaded(layer):
    for parameter in layer.parameters():
        parameter.normal_()
    return layer


def launched(call):
    with default_context():
        result, counters = call(), ck_jit.counters()
    assert counters.memory_hits + counters.user_cache_hits + counters.misses > 0
    return result


def test_linear_layers():
    from vllm.model_executor.layers import linear

    x = random(5, 32)
    for layer in (linear.QKVParallelLinear(32, 8, 2, 1), linear.RowParallelLinear(32, 32)):
        loaded(layer).quant_method.process_weights_after_loading(layer)
        assert_close(launched(lambda f=layer: f(x)[0]), F.linear(x, layer.weight, layer.bias))


@pytest.mark.parametrize("activation", ["silu", "swigluoai"])
def test_experts(activation, engine):
    from vllm.forward_context import set_forward_context
    from vllm.model_executor.layers.activation import SiluAndMul, SwigluOAIAndMul
    from vllm.model_executor.layers.fused_moe.layer import FusedMoEFactory

    layer = loaded(
        FusedMoEFactory(4, 2, 32, 16, activation=activation, has_bias=True, prefix=activation)
    )
    experts = layer.routed_experts
    experts.quant_method.process_weights_after_loading(experts)
    x, logits = random(5, 32), random(5, 4)
    weights, ids = logits.softmax(-1).topk(2)
    with set_forward_context(None, engine):
        out = launched(lambda: experts.forward_modular(x, weights, ids.int()))
    gate = (SiluAndMul if activation == "silu" else SwigluOAIAndMul)().forward_native
    hidden = gate(torch.einsum("tjnk,tk->tjn", experts.w13_weight[ids], x) + experts.w13_bias[ids])
    results = torch.einsum("tjnk,tjk->tjn", experts.w2_weight[ids], hidden) + experts.w2_bias[ids]
    assert_close(out, (results * weights[..., None]).sum(1))


@pytest.mark.parametrize("plain", [True, False])
def test_attention_mixes_prefill_and_decoding(plain):
    from vllm.v1.attention.backends.registry import AttentionBackendEnum
    from vllm.v1.attention.backends.triton_attn import TritonAttentionMetadata

    def integers(*values):
        return torch.tensor(values, dtype=torch.int32)

    slopes, window, cap, scale = (None, None, None, 1) if plain else ([0.5, 0.1], 9, 3, 2)
    make = AttentionBackendEnum["CK_JIT"].get_class().get_impl_cls()
    impl = make(2, 32, 0.2, 1, slopes, window, "auto" if plain else "fp8", cap)
    q, cache = random(7, 2, 32, dtype=torch.bfloat16), random(4, 1, 16, 64, dtype=torch.bfloat16)
    cache = cache if plain else cache.to(impl.fp8_dtype)
    metadata = TritonAttentionMetadata(
        6, 5, integers(0, 5, 6), 20, integers(18, 20), integers([2, 0], [1, 3]), *[None] * 5, True
    )
    layer = SimpleNamespace(_k_scale=torch.tensor(2.0), _v_scale=torch.tensor(2.0))
    stored = cache if plain else cache.view(torch.uint8)
    out = launched(
        lambda: impl.forward(layer, q, None, None, stored, metadata, torch.zeros_like(q))
    )
    for rows, pages, length in ((slice(0, 5), [2, 0], 18), (slice(5, 6), [1, 3], 20)):
        k, v = (scale * cache.float()[pages]).view(32, 64)[:length].split(32, -1)
        scores = 0.2 * q[rows].transpose(0, 1).float() @ k.T
        ahead = torch.arange(length) - torch.arange(length)[-scores.shape[1] :, None]
        if not plain:
            scores = cap * (scores / cap).tanh() + torch.tensor(slopes)[:, None, None] * ahead
        hidden = (ahead > 0) | (ahead <= -(window or length))
        assert_close(
            out[rows], (scores.masked_fill(hidden, -torch.inf).softmax(-1) @ v).transpose(0, 1)
        )
