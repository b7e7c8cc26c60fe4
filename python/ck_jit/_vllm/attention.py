"""Attention over vLLM's paged cache.

The cache's layout, its update and the metadata are those of vLLM's Triton back end, which also gets
the calls that are not served here.
"""

from typing import Any

from torch import Tensor
from vllm import envs
from vllm.v1.attention.backend import AttentionType
from vllm.v1.attention.backends.triton_attn import TritonAttentionBackend, TritonAttentionImpl

import ck_jit
from ck_jit.torch._attention.functions import MAX_HEAD_DIM

_FP8_CACHES = "fp8", "fp8_e4m3"


class Impl(TritonAttentionImpl):
    alibi_slopes: Tensor | None

    def __init__(self, *args: Any, **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        self.supports_quant_query_input = False

    def fused_output_quant_supported(self, quant_key: object) -> bool:
        return False

    def _is_served(self, metadata: Any) -> bool:
        return (
            metadata is not None
            and self.attn_type == AttentionType.DECODER
            and self.kv_cache_dtype in ("auto", "float16", "bfloat16", *_FP8_CACHES)
            and self.head_size <= MAX_HEAD_DIM
            and not self.use_alibi_sqrt
            and self.chunk_lookback < 0
            and metadata.causal is True
            and metadata.mm_prefix_range_tensor is None
            and metadata.rswa_prefix_lens is None
        )

    def _score(self, query: Tensor) -> dict[str, Any]:
        cap = float(self.logits_soft_cap)
        score = f"{cap!r} * tanh(s / {cap!r})" if cap > 0 else "s"
        if self.alibi_slopes is None:
            return {"score": score} if cap > 0 else {}
        self.alibi_slopes = self.alibi_slopes.to(query.device)
        return {"score": f"{score} + slope[h] * (j - i)", "operands": {"slope": self.alibi_slopes}}

    def forward(
        self,
        layer: Any,
        query: Tensor,
        key: Tensor,
        value: Tensor,
        kv_cache: Tensor,
        attn_metadata: Any,
        output: Tensor,
        *args: Any,
        **kwargs: Any,
    ) -> Any:
        if not self._is_served(attn_metadata):
            given = layer, query, key, value, kv_cache, attn_metadata, output
            return super().forward(*given, *args, **kwargs)
        options = self._score(query)
        if self.kv_cache_dtype in _FP8_CACHES:
            kv_cache = kv_cache.view(self.fp8_dtype)
            options |= {"k_scale": layer._k_scale.view(-1), "v_scale": layer._v_scale.view(-1)}
        tokens, sequences = attn_metadata.num_actual_tokens, len(attn_metadata.query_start_loc) - 1
        q, out = (x[None, :tokens].transpose(1, 2) for x in (query, output))
        ck_jit.attention(
            q,
            *kv_cache.split(self.head_size, dim=-1),
            causal=True,
            window=(self.sliding_window[0], None),
            scale=self.scale,
            sinks=None if self.sinks is None else self.sinks.float(),
            kv_lens=attn_metadata.seq_lens[:sequences],
            page_table=attn_metadata.block_table[:sequences],
            q_offsets=attn_metadata.query_start_loc,
            batch_invariant=envs.VLLM_BATCH_INVARIANT,
            out=out,
            **options,
        )
        return output


class Backend(TritonAttentionBackend):
    @staticmethod
    def get_name() -> str:
        return "CK_JIT"

    @staticmethod
    def get_impl_cls() -> type[Impl]:
        return Impl
