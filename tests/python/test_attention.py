"""ck_jit.attention and its PyTorch forms, against plain formulas in float64."""

import copy
import math
import subprocess
import sys

import pytest
import torch
import torch.nn.functional as F
from torch.autograd import forward_ad

import ck_jit
import ck_jit.torch
from ck_jit.torch import scaled_dot_product_attention as sdpa
from support import DEVICE, assert_close, random

BF16 = torch.bfloat16
D = 16  # one size, so that the tests share their kernels


def inputs(q_len, kv_len, heads=2, kv_heads=2, batch=2, **options):
    shapes = (heads, q_len), (kv_heads, kv_len), (kv_heads, kv_len)
    return [random(batch, *shape, D, **options) for shape in shapes]


def integers(*values):
    return torch.tensor(values, dtype=torch.int32, device=DEVICE)


def plain(q, k, v, change=lambda s: s, sinks=None):
    k, v = (x.double().repeat_interleave(q.shape[1] // k.shape[1], 1) for x in (k, v))
    s = change(q.double() @ k.mT / math.sqrt(D))
    every = s if sinks is None else torch.cat([s, sinks[:, None, None].expand(*s.shape[:3], 1)], -1)
    return every.softmax(-1)[..., : s.shape[-1]].nan_to_num() @ v, every.logsumexp(-1)


def causal(s):
    seen = torch.ones(s.shape[-2:], dtype=torch.bool, device=DEVICE).tril(s.shape[-1] - s.shape[-2])
    return s.masked_fill(~seen, -math.inf)


def assert_same_gradients(ours, theirs, leaves):
    weights = [torch.randn_like(x) for x in ours]
    expected = torch.autograd.grad(theirs, leaves, [x.to(theirs[0].dtype) for x in weights])
    for x, y in zip(torch.autograd.grad(ours, leaves, weights), expected, strict=True):
        assert_close(x, y)


def test_a_row_with_no_key_gives_zeros():
    q, k, v = inputs(7, 4)
    out, lse = ck_jit.attention(q, k, v, causal=True, return_lse=True)
    assert_close(out, plain(q, k, v, causal)[0])
    assert not out[:, :, :3].any() and lse[:, :, :3].isneginf().all()


def test_the_result_lies_as_q_does():
    q, k, v = (random(2, 7, 2, D).transpose(1, 2) for _ in range(3))
    out = ck_jit.attention(q, k, v, scale=0.25)
    assert out.stride() == q.stride()
    assert_close(out, plain(q, k, v)[0])


@pytest.mark.parametrize("cut", [3072, 0])
def test_merging_equals_one_call(cut):
    q, k, v = inputs(3, 3136)
    parts = [
        ck_jit.attention(q, k[:, :, keys], v[:, :, keys], return_lse=True)
        for keys in (slice(cut), slice(cut, None))
    ]
    merged = ck_jit.attention_merge(*parts[0], *parts[1], out=parts[0][0], lse=parts[0][1])
    for ours, expected in zip(merged, plain(q, k, v), strict=True):
        assert_close(ours, expected)


def test_a_mixed_batch_over_shared_pages_ignores_unused_slots():
    q, cache = random(1, 4, 21, D), random(9, 2, 3, 2, D)
    k, v = cache[:, 0].transpose(1, 2), cache[:, 1].transpose(1, 2)
    table = integers([5, 2, 7, 1, 0, 3, 4], [5, 2, 8, -1, -1, 99, 99])
    options = {"causal": True, "kv_lens": integers(20, 7), "q_offsets": integers(0, 20, 21)}
    out = ck_jit.attention(q, k, v, page_table=table, **options)
    for row, (rows, length) in enumerate([(slice(20), 20), (slice(20, 21), 7)]):
        own = (x[table[row, : math.ceil(length / 3)]].transpose(0, 1).flatten(1, 2) for x in (k, v))
        assert_close(
            out[:, :, rows], plain(q[:, :, rows], *(x[None, :, :length] for x in own), causal)[0]
        )

    cache[6] = cache[4, :, 2:] = cache[8, :, 1:] = math.nan
    assert torch.equal(ck_jit.attention(q, k, v, page_table=table, **options), out)
    flat = {"page_table": table.flatten()[:10], "kv_offsets": integers(0, 7, 10)}
    assert torch.equal(ck_jit.attention(q, k, v, **flat, **options), out)


def test_a_split_fp8_cache():
    q, k, v = inputs(1, 32, batch=1, dtype=BF16)
    k, v, scale = k.to(torch.float8_e4m3fn), v.to(torch.float8_e4m3fn), random(2).abs()
    k_pages = k[0].view(2, 2, 16, 1, 16).permute(1, 0, 3, 2, 4).contiguous()
    v_pages = v[0].view(2, 2, 16, D).permute(1, 0, 3, 2).contiguous()
    out = ck_jit.attention(
        q, k_pages, v_pages, page_table=integers([0, 1]), k_scale=scale, v_scale=3
    )
    assert_close(out, plain(q, k.double() * scale[:, None, None], 3 * v.double())[0])


def test_a_sequence_has_the_same_bits_among_others():
    q, k, v = inputs(1, 700, batch=64, kv_heads=1)
    lengths = torch.randint(700, (64,), dtype=torch.int32, device=DEVICE)
    lengths[5] = 650
    together = ck_jit.attention(q, k, v, kv_lens=lengths, batch_invariant=True)
    alone = ck_jit.attention(q[5:6], k[5:6, :, :650], v[5:6, :, :650], batch_invariant=True)
    assert torch.equal(together[5:6], alone)


@pytest.mark.parametrize(
    "options, message",
    [
        ({"causal": "left"}, "causal is 'left'"),
        ({"window": 5}, "window is 5"),
        ({"dropout": 0.1}, "needs a seed"),
        ({"k_scale": 2.0}, "no 8-bit type"),
        ({"operands": {"x": 1.0}}, "does not use the operand 'x'"),
        ({"score": "s + x[j]"}, "the operand 'x' is missing"),
        ({"score": "s + x[j]", "operands": {"x": torch.ones(3)}}, r"x\[j\] needs \(4,\)"),
        ({"kv_lens": torch.ones(2)}, "kv_lens has the type f32"),
    ],
)
def test_mistakes_are_named(options, message):
    with pytest.raises(ck_jit.ArgumentError, match=message):
        ck_jit.attention(
            *inputs(3, 4),
            **torch.utils._pytree.tree_map_only(torch.Tensor, lambda x: x.to(DEVICE), options),
        )


def test_gradients_reach_sinks_and_pass_through_the_score_and_the_lse():
    leaves = q, k, v, sinks, bias = *inputs(20, 30, heads=4), random(4), random(4, 20, 30)
    for x in leaves:
        x.requires_grad_()
    ours = ck_jit.torch.attention(
        q, k, v, causal=True, sinks=sinks, return_lse=True,
        score="cap * tanh(s / cap) + bias[h,i,j]", operands={"cap": 2.0, "bias": bias},
    )  # fmt: skip
    theirs = plain(q, k, v, lambda s: causal(2 * (s / 2).tanh() + bias), sinks)
    assert_close(ours[0], theirs[0])
    assert_same_gradients(ours, theirs, leaves)


def test_sdpa_broadcasts_and_repeats_its_bits():
    leaves = [random(*x, D, requires_grad=True) for x in ((2, 3, 4, 9), (3, 2, 70), (1, 1, 70))]
    ours = sdpa(*leaves, is_causal=True, enable_gqa=True)
    expanded = (x.expand(2, 3, *x.shape[-3:]).double() for x in leaves)
    theirs = F.scaled_dot_product_attention(*expanded, is_causal=True, enable_gqa=True)
    assert_close(ours, theirs)
    first, second = (torch.autograd.grad(ours.sum(), leaves, retain_graph=True) for _ in range(2))
    assert all(map(torch.equal, first, second))
    assert_same_gradients([ours], [theirs], leaves)


def test_the_lowest_float_is_a_score_like_any_other():
    leaves = q, k, v = inputs(7, 441, dtype=BF16, requires_grad=True)
    mask = torch.zeros(7, 441, device=DEVICE)
    mask[:, :128] = mask[2] = torch.finfo(torch.float32).min
    mask[3] = -math.inf
    ours = sdpa(q, k, v, mask)
    assert not ours[:, :, 3].any()
    seen = [0, 1, 2, 4, 5, 6]
    theirs = plain(q[:, :, seen], k, v, lambda s: s + mask[seen])[0]
    assert_close(ours[:, :, seen], theirs)
    assert_same_gradients([ours[:, :, seen]], [theirs], leaves)


def test_small_f16_gradients_are_kept():
    leaves = q, k, v = inputs(20, 900, batch=1, dtype=torch.float16, requires_grad=True)
    with torch.no_grad():
        q *= 2**-8
        k *= 2**8
    dout = random(*q.shape, dtype=torch.float16) * 2**-14
    (ours,) = torch.autograd.grad(sdpa(*leaves), q, dout)
    assert_close(ours, torch.autograd.grad(plain(q, k, v)[0], q, dout.double())[0])


def test_dropout_follows_the_generator_and_its_backward_pass_agrees():
    q, k, _ = inputs(300, D)
    v = torch.eye(D, device=DEVICE).repeat(2, 2, 1, 1).requires_grad_()
    torch.manual_seed(1)
    weights = sdpa(q, k, v, dropout_p=0.25)
    assert abs((weights == 0).float().mean() - 0.25) < 0.02
    assert_close(weights, plain(q, k, v)[0] * (weights != 0) / 0.75)
    assert_close(torch.autograd.grad(weights.sum(), v)[0][..., 0], weights.sum(2))
    assert not torch.equal(sdpa(q, k, v, dropout_p=0.25), weights)
    torch.manual_seed(1)
    assert torch.equal(sdpa(q, k, v, dropout_p=0.25), weights)


def test_it_compiles_whole_and_gives_right_tangents():
    compiled = torch.compile(sdpa, backend="aot_eager", fullgraph=True, dynamic=True)
    leaves = [random(2, 9, 2, D).transpose(1, 2).requires_grad_() for _ in range(3)]
    assert_same_gradients([compiled(*leaves, is_causal=True)], [plain(*leaves, causal)[0]], leaves)

    q, k, v = inputs(3, 4)
    tangent = torch.func.jvp(lambda x: sdpa(q, k, x), (v,), (v,))[1]
    assert_close(tangent, plain(q, k, v)[0])


@pytest.mark.parametrize("model", ["gpt2", "gemma2"])
def test_transformers_with_left_padding(model):
    transformers = pytest.importorskip("transformers")
    config = transformers.AutoConfig.for_model(
        model, vocab_size=67, hidden_size=2 * D, num_hidden_layers=2, num_attention_heads=2,
        num_key_value_heads=1, head_dim=D, intermediate_size=32, sliding_window=4,
        attn_logit_softcapping=1.0, initializer_range=0.3, pad_token_id=0, bos_token_id=0, eos_token_id=None,
    )  # fmt: skip
    build = transformers.AutoModelForCausalLM.from_config
    stock, ours = (
        build(copy.deepcopy(config), attn_implementation=x).to(DEVICE).eval()
        for x in ("eager", "ck_jit")
    )
    ours.load_state_dict(stock.state_dict())
    ids = torch.randint(1, 67, (2, 7), device=DEVICE)
    mask = (torch.arange(7, device=DEVICE) >= integers([3], [0])).long()
    with torch.no_grad():
        logits = [x(ids, attention_mask=mask).logits[mask.bool()] for x in (ours, stock)]
    torch.testing.assert_close(*logits, rtol=1e-4, atol=1e-4)
    options = {"attention_mask": mask, "max_new_tokens": 3, "do_sample": False}
    assert torch.equal(ours.generate(ids, **options), stock.generate(ids, **options))


def test_transformers_may_be_imported_first():
    pytest.importorskip("transformers")
    program = (
        "from transformers.modeling_utils import ALL_ATTENTION_FUNCTIONS as known\n"
        "import ck_jit.torch\n"
        "assert 'ck_jit' in known"
    )
    subprocess.run([sys.executable, "-c", program], check=True)


def test_the_operator_refuses_a_tangent_that_it_would_drop():
    q, k, v = inputs(3, 4)
    rest = [], *[None] * 7, "", False, False, -1, -1, "", "", 0.0, False
    with forward_ad.dual_level(), pytest.raises(ck_jit.ArgumentError, match="forward mode"):
        torch.ops.ck_jit.attention(q, k, forward_ad.make_dual(v, v), *rest)
