"""The expert layer, its routing and the grouped product, against plain loops in float64."""

import copy

import pytest
import torch
import torch.nn.functional as F

import ck_jit
import ck_jit.torch as ours
from support import DEVICE, Foreign, assert_close, capture, needs_gpu, random

HALF = torch.bfloat16
EXPERTS, HIDDEN, INTER = 3, 64, 32
GPT_OSS = "min(gate, 1) * sigmoid(1.702 * min(gate, 1)) * (clamp(up, -1, 1) + 1)"


def integers(values):
    return torch.tensor(values, dtype=torch.int32, device=DEVICE)


def swiglu(sums):
    gate, up = sums.chunk(2)
    return F.silu(gate) * up


def gpt_oss(sums):
    gate = sums[::2].clamp(max=1)
    return gate * torch.sigmoid(1.702 * gate) * (sums[1::2].clamp(-1, 1) + 1)


def expected(x, w1, w2, ids, weights, b1=None, b2=None, activation=swiglu):
    def expert(token, e):
        first = F.linear(token.double(), w1[e].double(), None if b1 is None else b1[e].double())
        return F.linear(activation(first), w2[e].double(), None if b2 is None else b2[e].double())

    rows = []
    for token, chosen, factors in zip(x, ids.tolist(), weights, strict=True):
        pairs = [(e, w) for e, w in zip(chosen, factors, strict=True) if 0 <= e < len(w1)]
        rows.append(sum((w.double() * expert(token, e) for e, w in pairs), 0 * token.double()))
    return torch.stack(rows)


def layer(dtype=torch.float32):
    """Expert 1 has no token, one token has an expert twice, and one has none."""
    w1 = random(EXPERTS, 2 * INTER, HIDDEN, dtype=dtype) / 4
    w2 = random(EXPERTS, HIDDEN, INTER, dtype=dtype) / 4
    ids = integers([[2, 0], [0, 0], [-1, 3], [2, 2**31 - 1], [0, 2]])
    return random(5, HIDDEN, dtype=dtype), w1, w2, ids, random(5, 2)


def biases():
    return random(EXPERTS, 2 * INTER), random(EXPERTS, HIDDEN)


def test_dlpack_tensors_in_place_with_strided_rows():
    x, *others = layer()
    wide = torch.cat([x, x], 1)
    view = Foreign(wide[:, HIDDEN:])
    assert ck_jit.moe(view, *map(Foreign, others), out=view) is view
    assert_close(wide[:, HIDDEN:], expected(x, *others))
    assert torch.equal(wide[:, :HIDDEN], x)
    assert ck_jit.moe(x[:0], *others[:2], others[2][:0], others[3][:0]).shape == (0, HIDDEN)


def test_transposed_weights_with_no_gate_and_an_expert_map():
    x, w1, w2, ids, weights = layer()
    w1, w2 = (w.mT.contiguous().mT for w in (w1[:, :INTER], w2))
    options = {"activation": "relu(acc)", "expert_map": integers([1, 0, -1, 2])}
    local = integers([[-1, 1], [1, 1], [-1, 2], [-1, -1], [1, -1]])
    out = ck_jit.moe(x, w1, w2, ids, weights, **options)
    assert_close(out, expected(x, w1, w2, local, weights, activation=F.relu))


def test_gpt_oss_as_its_checkpoint_stores_it():
    x, _, _, ids, weights = layer(HALF)
    values = torch.tensor([0, 0.5, 1, 1.5, 2, 3, 4, 6], device=DEVICE)
    values, stored, exact = torch.cat([values, -values]), [], []
    for outputs, inputs in ((2 * INTER, HIDDEN), (HIDDEN, INTER)):
        blocks = torch.randint(256, (EXPERTS, outputs, inputs // 2), device=DEVICE)
        scales = torch.randint(121, 124, (EXPERTS, outputs, inputs // 32), device=DEVICE)
        numbers = values[torch.stack([blocks % 16, blocks // 16], -1).flatten(-2)]
        exact.append(numbers * torch.exp2(scales - 127.0).repeat_interleave(32, -1))
        stored.append(blocks.byte().view(torch.float4_e2m1fn_x2))
        stored.append(scales.byte().view(torch.float8_e8m0fnu))
    (w1, s1, w2, s2), (b1, b2) = stored, biases()
    options = {"w1_scale": s1, "w2_scale": s2, "w1_bias": b1, "w2_bias": b2}
    options |= {"activation": GPT_OSS, "interleaved": True}
    out = ck_jit.moe(x, w1, w2, ids, weights, **options)
    assert_close(out, expected(x, *exact, ids, weights, b1, b2, gpt_oss))
    assert torch.equal(ours.moe(x, w1, w2, ids.long(), weights, **options), out)
    with pytest.raises(ck_jit.ArgumentError, match="no gradient"):
        ours.moe(x.requires_grad_(), w1, w2, ids, weights, **options)


@pytest.mark.parametrize("rows", [1, 32])
def test_fp8_weights_by_channel_and_by_block(rows):
    x, w1, w2, ids, weights = layer(HALF)
    w1, w2 = w1.to(torch.float8_e4m3fn), w2.to(torch.float8_e4m3fn)
    scales, exact = [], []
    for w in (w1, w2):
        parts = 1 if rows == 1 else w.shape[2] // 32
        scale = random(EXPERTS, w.shape[1] // rows, parts).abs() + 0.5
        spread = scale.repeat_interleave(rows, 1).repeat_interleave(w.shape[2] // parts, 2)
        scales.append(scale[..., 0] if rows == 1 else scale)
        exact.append(w.float() * spread)
    out = ck_jit.moe(x, w1, w2, ids, weights, w1_scale=scales[0], w2_scale=scales[1])
    assert_close(out, expected(x, *exact, ids, weights))


def test_errors_name_the_tensor():
    x, w1, w2, ids, weights = layer()
    given = {"x": x, "w1": w1, "w2": w2, "topk_ids": ids, "topk_weights": weights}
    scale = random(EXPERTS, 2 * INTER)
    for change, message in [
        ({"w1": w1[:, :INTER]}, r"w1 has the shape \(3, 32, 64\), but must have \(3, 64, 64\)"),
        ({"w2": w2.mT.contiguous().mT}, "w1 and w2 must lie alike"),
        ({"topk_ids": ids.long()}, "topk_ids has the type"),
        ({"topk_weights": weights[:4]}, "topk_weights has the shape"),
        ({"w1_bias": scale}, "give both w1_bias and w2_bias"),
        ({"w1_scale": scale, "w2_scale": scale[:2]}, "w2_scale has the shape"),
        ({"activation": "silu(gate) * upp"}, "upp"),
    ]:
        with pytest.raises(ck_jit.ArgumentError, match=message):
            ck_jit.moe(**(given | change))


def test_routing_by_softmax():
    logits = random(7, 10)
    weights, ids = logits.softmax(1).topk(3)
    found = ck_jit.moe_route(logits, 3, renormalize=True, scale=2)
    assert torch.equal(found[0], ids.int())
    assert_close(found[1], 2 * weights / weights.sum(1, keepdim=True))


def test_routing_with_a_bias_and_groups():
    logits, bias = random(7, 12), random(12) / 4
    biased = (logits.sigmoid() + bias).view(7, 4, 3)
    best = biased.topk(2).values.sum(2).topk(2).indices
    allowed = torch.zeros(7, 4, dtype=torch.bool, device=DEVICE).scatter(1, best, True)
    ids = biased.masked_fill(~allowed[..., None], -torch.inf).flatten(1).topk(4).indices
    out = torch.empty_like(ids, dtype=torch.int32), random(7, 4)
    options = {"scoring": "sigmoid", "choice_bias": bias, "groups": 4, "topk_groups": 2}
    assert ck_jit.moe_route(logits, 4, out=out, **options) is out
    assert torch.equal(out[0], ids.int())
    assert_close(out[1], logits.sigmoid().gather(1, ids))


@pytest.mark.parametrize("shapes", [((5, 2), (3, 2, 2)), ((2, 5), (5, 2))])
def test_the_grouped_product_to_second_order(shapes):
    offsets = integers([1, 3, 3, 4])
    a, b = (random(*x, dtype=torch.float64, requires_grad=True) for x in shapes)
    owners = F.one_hot(torch.tensor([3, 0, 0, 2, 3], device=DEVICE))[:, :3].double()
    formula = "mg,mk,gkn->mn" if b.ndim == 3 else "kg,mk,kn->gmn"
    assert_close(ours.grouped_mm(a, b, offsets), torch.einsum(formula, owners, a, b))
    inputs = a, b, offsets
    assert torch.autograd.gradcheck(ours.grouped_mm, inputs, fast_mode=True, check_forward_ad=True)
    assert torch.autograd.gradgradcheck(ours.grouped_mm, inputs, fast_mode=True)


@pytest.mark.parametrize("compiled", [False, True])
def test_the_layers_gradients(compiled):
    x, w1, w2, ids, weights = layer()
    weights[2] = torch.nan  # of no expert
    leaves = [t.requires_grad_() for t in (x, w1, w2, weights, *biases())]
    options = {"activation": GPT_OSS, "interleaved": True}
    options |= {"w1_bias": leaves[4], "w2_bias": leaves[5]}
    run = torch.compile(ours.moe, backend="aot_eager", fullgraph=True) if compiled else ours.moe
    out = run(x, w1, w2, ids, weights, **options)
    exact, grad = expected(x, w1, w2, ids, *leaves[3:], gpt_oss), random(5, HIDDEN)
    assert_close(out, exact)
    for pair in zip(*(torch.autograd.grad(y, leaves, grad) for y in (out, exact)), strict=True):
        assert_close(*pair)
    with torch.no_grad():
        assert_close(run(x, w1, w2, ids, weights, **options), exact)


def test_an_activation_with_no_gradient_says_so():
    x, *others = layer()
    with pytest.raises(ck_jit.ArgumentError, match="'i8' has no gradient"):
        ours.moe(x.requires_grad_(), *others, activation="i8(gate) * up")


@pytest.mark.parametrize("model", ["mixtral", "gpt_oss"])
def test_transformers(model):
    transformers = pytest.importorskip("transformers", minversion="5")
    config = transformers.AutoConfig.for_model(
        model, vocab_size=67, hidden_size=HIDDEN, intermediate_size=INTER, num_hidden_layers=1,
        num_attention_heads=2, num_key_value_heads=1, head_dim=32, num_local_experts=EXPERTS,
        num_experts_per_tok=2, initializer_range=0.2,
    )  # fmt: skip
    build = transformers.AutoModelForCausalLM.from_config
    models = [
        build(copy.deepcopy(config), experts_implementation=x).to(DEVICE)
        for x in ("ck_jit", "eager")
    ]
    models[0].load_state_dict(models[1].state_dict())
    ids = torch.randint(67, (2, 5), device=DEVICE)
    with torch.no_grad():
        torch.testing.assert_close(*(x(ids).logits for x in models), rtol=1e-4, atol=1e-4)
    for x in models:
        x(ids, labels=ids).loss.backward()
    for found, exact in zip(*(x.parameters() for x in models), strict=True):
        torch.testing.assert_close(found.grad, exact.grad, rtol=1e-3, atol=1e-4)


@needs_gpu
def test_a_graph_follows_its_routing():
    x, w1, w2, _, _ = layer(HALF)
    logits = random(5, EXPERTS)
    graph, out = capture(lambda: ck_jit.moe(x, w1, w2, *ck_jit.moe_route(logits, 2)))
    logits.neg_()
    graph.replay()
    weights, ids = logits.softmax(1).topk(2)
    assert_close(out, expected(x, w1, w2, ids, weights))
