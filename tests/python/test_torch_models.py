"""Small models of transformers, against their stock selves."""

import copy
import itertools
import json
import pickle
import shutil
import subprocess

import pytest
import torch
from torch import nn

import ck_jit
from ck_jit.torch import Linear, restore_linear_layers, swap_linear_layers, warm
from support import DEVICE, assert_close, default_context, needs_gpu, random

transformers = pytest.importorskip("transformers")

VOCABULARY = 67
COMMON = {"vocab_size": VOCABULARY, "bos_token_id": 0, "eos_token_id": 0}
CONFIGS = {
    "gpt2": transformers.GPT2Config(n_embd=32, n_layer=2, n_head=2, n_inner=96, **COMMON),
    "llama": transformers.LlamaConfig(
        hidden_size=32, intermediate_size=32, num_hidden_layers=2, num_attention_heads=2, **COMMON
    ),
}


def models(name):
    stock = transformers.AutoModelForCausalLM.from_config(CONFIGS[name]).to(DEVICE).eval()
    for parameter in stock.parameters():
        nn.init.normal_(parameter, std=0.3)
    return stock, swap_linear_layers(copy.deepcopy(stock))


def tokens(count):
    return torch.randint(VOCABULARY, (1, count), device=DEVICE)


def products(run):
    with default_context():
        run()
        counters = ck_jit.counters()
    return counters.memory_hits + counters.user_cache_hits + counters.misses


@pytest.mark.parametrize("name, layers", [("gpt2", 9), ("llama", 15)])
def test_logits_and_generation(name, layers):
    stock, ours = models(name)
    ids = tokens(5)
    with torch.no_grad():
        assert products(lambda: ours(ids)) >= layers
        assert_close(ours(ids).logits, stock(ids).logits)
        options = {"max_new_tokens": 3, "do_sample": False}
        assert torch.equal(ours.generate(ids, **options), stock.generate(ids, **options))
        compiled = torch.compile(ours, fullgraph=True, backend="aot_eager")
        assert_close(compiled(ids, use_cache=False).logits, stock(ids).logits)


def train(model, ids):
    model(ids, labels=ids).loss.backward()
    return torch.cat([parameter.grad.flatten() for parameter in model.parameters()])


def test_a_warmed_model_trains_with_no_compile():
    stock, ours = models("llama")
    ids = tokens(7)
    warm(ours, 8, training=True)
    with default_context(on_miss="fail"):
        assert_close(train(ours, ids), train(stock, ids))


@pytest.mark.filterwarnings("ignore:.*weight_norm.*deprecated")
@pytest.mark.parametrize("k, n", [(32, 32), (32, 1), (1, 32)])
def test_a_warmed_layer_takes_inputs_and_gradients_of_any_strides(k, n, tmp_path):
    def layouts(rows, columns):
        yield random(rows, columns)
        yield random(columns, rows).T
        yield random(rows, columns + 3)[:, :columns]
        yield random().expand(rows, columns)

    layer = nn.utils.weight_norm(Linear(k, n, bias=False, device=DEVICE))
    # Other tests' kernels may be in the cache, so the record tells what was asked for.
    with default_context(record=tmp_path / "seen"):
        warm(layer, 8, training=True)
        warmed = kinds_in(tmp_path / "seen")
        for count in (1, 6):
            for x, grad in itertools.product(layouts(count, k), layouts(count, n)):
                out = layer(x.requires_grad_())
                found = torch.autograd.grad(out, (x, layer.weight), grad)
                assert_close(found[0], grad @ layer.weight)
                assert_close(found[1], grad.T @ x)
    assert kinds_in(tmp_path / "seen") == warmed


def kinds_in(record):
    problems = map(json.loads, record.read_text().splitlines())
    return {(x["layout"], x["n"], "dynamic" if ".." in x["k"] else x["k"]) for x in problems}


@pytest.mark.skipif(not shutil.which("ck-jit-warm"), reason="ck-jit-warm is not on PATH")
def test_the_warmer_foresees_every_kernel_from_the_config(tmp_path):
    stock, ours = models("gpt2")
    stock.config.save_pretrained(tmp_path)
    target = ck_jit.device_info().target
    options = ["--arch", target, "--dtype", "f32", "--tokens", "1..8", "--training"]
    subprocess.run(["ck-jit-warm", *options, tmp_path], check=True, timeout=600)
    ids = tokens(7)
    with default_context(on_miss="fail"):
        assert_close(train(ours, ids), train(stock, ids))
        with pytest.raises(ck_jit.Error, match="no cache has"):
            ck_jit.torch.linear(ids.float(), ids.float())


def test_a_swap_changes_only_the_class():
    stock, ours = models("gpt2")
    assert ours.lm_head.weight is ours.transformer.wte.weight
    assert isinstance(ours.transformer.h[0].mlp.c_fc, type(stock.transformer.h[0].mlp.c_fc))
    ours.load_state_dict(stock.state_dict())
    printed = repr(pickle.loads(pickle.dumps(swap_linear_layers(ours))))
    assert "ck_jit.Conv1D(nf=96" in printed
    assert "ck_jit.Linear(in_features=32" in printed


def test_layers_that_may_compute_otherwise_are_left():
    class Own(nn.Linear):
        pass

    model = nn.Sequential(nn.Linear(2, 2), Own(2, 2), nn.Linear(2, 2), nn.Linear(2, 2))
    model[2].forward = torch.relu
    with pytest.raises(ck_jit.ArgumentError, match="call swap_linear_layers first"):
        warm(model, 8)
    with pytest.warns(UserWarning, match=r"not swapped: 1 \(a Own\), 2 \(its forward was replaced"):
        swap_linear_layers(model, where=lambda name, layer: name != "3")
    assert [type(layer) for layer in model] == [Linear, Own, nn.Linear, nn.Linear]
    with pytest.warns(UserWarning, match="no layer was swapped"):
        swap_linear_layers(nn.ReLU())


def test_an_encoder_calls_its_swapped_layers_until_they_are_restored():
    block = nn.TransformerEncoderLayer(16, 2, 16, batch_first=True, device=DEVICE).eval()
    x = random(1, 3, 16)
    with torch.no_grad():
        expected = block(x)
        swap_linear_layers(block, where=lambda name, layer: "linear" in name)
        assert products(lambda: assert_close(block(x), expected)) == 2
        assert type(restore_linear_layers(block).linear1) is nn.Linear
    assert block.activation_relu_or_gelu == 1


@needs_gpu
@pytest.mark.parametrize("name", CONFIGS)
def test_inductor_with_graphs(name):
    stock, ours = models(name)
    compiled = torch.compile(ours, fullgraph=True, mode="reduce-overhead")
    with torch.no_grad():
        for _ in range(4):
            ids = tokens(5)
            assert_close(compiled(ids, use_cache=False).logits, stock(ids).logits)
