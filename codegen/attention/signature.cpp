#include "codegen/attention/signature.hpp"

#include <algorithm>

#include "codegen/common/dtype.hpp"
#include "codegen/common/expression_source.hpp"
#include "codegen/common/quote.hpp"

namespace ck_jit::codegen::attention {
namespace {

constexpr std::int64_t kMaxPageSize = 1 << 24;

int head_size(const char* field, std::int64_t size) {
  if (size < 1 || size > kMaxHeadDim) {
    reject("{} is {}; it must be from 1 to {}", field, size, kMaxHeadDim);
  }
  return static_cast<int>(size);
}

void read_types(const Description& p, Signature& s) {
  s.dtype = known_type("dtype", p.dtype);
  if (s.dtype == DType::unspecified) reject("dtype is missing");
  if (s.dtype != DType::f32 && !is_half(s.dtype)) {
    reject("dtype is {}; it must be f16, bf16 or f32", name_of(s.dtype));
  }
  s.kv_dtype = p.kv_dtype == 0 ? s.dtype : known_type("kv_dtype", p.kv_dtype);
  if (s.kv_dtype != s.dtype && bits_of(s.kv_dtype) != 8) {
    reject("kv_dtype is {}; it must be {} as dtype is, fp8 or i8", name_of(s.kv_dtype),
           name_of(s.dtype));
  }
}

void read_cache(const Description& p, Signature& s) {
  s.page_size = p.page_size, s.split_cache = p.split_cache != 0;
  if (s.page_size < 0 || s.page_size > kMaxPageSize) {
    reject("page_size is {}; it must be from 1 to {}", s.page_size, kMaxPageSize);
  }
  if (!s.split_cache) return;
  if (s.page_size == 0) reject("split_cache needs a page_size");
  if (const int chunk = 128 / bits_of(s.kv_dtype); s.head_dim % chunk != 0) {
    reject("head_dim is {}, which a split cache's chunks of {} do not divide", s.head_dim, chunk);
  }
}

void read_expressions(const Description& p, Signature& s) {
  s.mask = parse_expression(p.mask, vocabulary_of("mask"), Result::condition);
  s.score = parse_expression(p.score, vocabulary_of("score"));
  s.operands = s.mask.operands;
  for (Node& node : s.score.nodes) {
    if (node.op == Op::operand) node.operand += static_cast<int>(s.operands.size());
  }
  s.operands.insert(s.operands.end(), s.score.operands.begin(), s.score.operands.end());
  if (s.operands.size() > kMaxExpressionOperands) {
    reject("the score and the mask read {} operands; the limit is {}", s.operands.size(),
           kMaxExpressionOperands);
  }
  OperandTypes(p).assign(s.operands, s.dtype, "score or mask");

  for (std::size_t i = s.mask.operands.size(); i < s.operands.size(); ++i) {
    if (s.operands[i].name != p.gradient_of) continue;
    if (s.gradient_of >= 0) {
      reject("gradient_of is '{}', which the score reads with different indices", p.gradient_of);
    }
    s.gradient_of = static_cast<int>(i);
  }
  if (*p.gradient_of != '\0' && s.gradient_of < 0) {
    reject("gradient_of is {}, which is no operand of the score", in_quotes(p.gradient_of));
  }
}

void check_features(const Description& p, const Signature& s) {
  const auto refuse = [&](bool is_set, const char* field) {
    if (is_set) reject("{} has no field '{}'", operation_of(p.op).name, field);
  };
  refuse(!s.is_backward() && s.gradient_of >= 0, "gradient_of");
  if (p.op == CK_JIT_ATTENTION) return;
  refuse(s.page_size != 0, "page_size"), refuse(s.kv_dtype != s.dtype, "kv_dtype");
  refuse(s.batch_invariant, "batch_invariant");
  if (!s.is_merge()) return;
  refuse(!s.score.nodes.empty(), "score"), refuse(!s.mask.nodes.empty(), "mask");
  refuse(s.dropout, "dropout"), refuse(s.v_head_dim != s.head_dim, "v_head_dim");
}

}  // namespace

std::string Signature::name() const {
  std::string text =
      fmt::format("{}_{}_d{}x{}", operation_of(op).name, name_of(dtype), head_dim, v_head_dim);
  if (kv_dtype != dtype) text += fmt::format("_kv{}", name_of(kv_dtype));
  if (page_size > 0) text += fmt::format("_page{}{}", page_size, split_cache ? "split" : "");
  if (dropout) text += "_dropout";
  if (batch_invariant) text += "_invariant";
  if (flush_denormals) text += "_flush";
  if (has_expression()) {
    text +=
        "_fused" + digest_of(fmt::format("{};{};{};{}", canonical_text(score), canonical_text(mask),
                                         canonical_text({{}, operands}), gradient_of));
  }
  return text;
}

Signature signature_of(const Description& p) {
  Signature s;
  s.op = p.op;
  read_types(p, s);
  s.head_dim = head_size("head_dim", p.head_dim);
  s.v_head_dim = p.v_head_dim == 0 ? s.head_dim : head_size("v_head_dim", p.v_head_dim);
  read_cache(p, s);
  s.dropout = p.dropout > 0, s.batch_invariant = p.batch_invariant != 0;
  s.flush_denormals = p.flush_denormals != 0;
  read_expressions(p, s);
  check_features(p, s);
  check_launch_fields(p);
  launch_size("batch", unset, p.batch, range_of(p.batch_range), kDynamic);
  launch_size("q_len", unset, p.q_len, range_of(p.q_len_range), kDynamic);
  launch_size("kv_len", unset, p.kv_len, range_of(p.kv_len_range), kDynamic);
  return s;
}

void check_launch_fields(const Description& p) {
  check_size("heads", p.heads);
  if (p.heads == 0) reject("heads is 0; it must be at least 1");
  if (p.kv_heads < 0 || p.heads % kv_heads_of(p) != 0) {
    reject("heads is {}, which is no multiple of kv_heads, {}", p.heads, p.kv_heads);
  }
  if (!(p.dropout >= 0 && p.dropout <= 1)) {
    reject("dropout is {}; it must be from 0 to 1", p.dropout);
  }
  for (const auto& [side, keys] : {std::pair{"left", p.window_left}, {"right", p.window_right}}) {
    if (keys < CK_JIT_NO_LIMIT) reject("window_{} is {}; it must be -1 (none) or more", side, keys);
    if (keys > 0 && p.windowed == 0) reject("window_{} is {}, but windowed is not set", side, keys);
  }
  if (p.op == CK_JIT_ATTENTION_MERGE && (p.causal | p.windowed | p.top_left | p.packed) != 0) {
    reject("attention_merge has no mask and no sequences; leave causal, windowed and packed 0");
  }
}

Window window_of(const Description& p) {
  const auto side = [&](std::int64_t keys) {
    return p.windowed == 0 || keys < 0 ? Window::kOpen : std::min(keys, Window::kOpen);
  };
  return {side(p.window_left), p.causal != 0 ? 0 : side(p.window_right)};
}

}  // namespace ck_jit::codegen::attention
