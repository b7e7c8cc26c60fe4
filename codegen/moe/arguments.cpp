#include "codegen/moe/arguments.hpp"

#include "codegen/common/binding.hpp"
#include "codegen/common/dtype.hpp"
#include "codegen/common/overlap.hpp"
#include "codegen/gemm/arguments.hpp"
#include "codegen/gemm/problem.hpp"

namespace ck_jit::codegen::moe {
namespace {

using std::int64_t;

constexpr int64_t kAlignment = 256;
// Stands for any part of the workspace until a launch has one.
alignas(kAlignment) char somewhere = 0;

// The start of each part, and the end of the last.
struct Parts {
  int64_t offsets, sources, rows, activations, results, end;
};

Parts parts_of(const Layer& layer, int64_t tokens) {
  const int64_t pairs = tokens * layer.topk;
  int64_t next = 0;
  const auto take = [&](int64_t bytes) {
    return std::exchange(next, next + round_up(bytes, kAlignment));
  };
  const auto rows_of = [&](const Matrix& d) {
    return bytes_of(d.dtype, extent("the workspace", 0, pairs, d.ld));
  };
  return {take(4 * (layer.products[0].groups.count + 1)),
          take(4 * pairs),
          take(4 * pairs),
          take(rows_of(layer.products[0].d)),
          take(rows_of(layer.products[1].d)),
          next};
}

void check_given(const char* name, const void* pointer, bool is_needed) {
  if ((pointer != nullptr) == is_needed) return;
  reject(is_needed ? "{} is null" : "{} is given, but the problem has none", name);
}

void bind_product(const Layer& layer, int index, const ck_jit_moe_weights& w, ck_jit_gemm_args args,
                  GemmParams& call) {
  const Signature& s = layer.signatures.at(index);
  const auto bias = std::find_if(s.epilogue.operands.begin(), s.epilogue.operands.end(),
                                 [](const ExpressionOperand& x) { return x.name != kFactor; });
  const bool has_bias = bias != s.epilogue.operands.end();
  const auto is_factor = [](const ExpressionOperand& x) { return x.name == kFactor; };
  check_given("the data", w.data, true);
  check_given("the scale", w.scale, s.b_scale.scaling != Scaling::none);
  check_given("the zero", w.zero, s.b_scale.zero_points);
  check_given("the bias", w.bias, has_bias);
  check_given("the factor", w.factor,
              std::any_of(s.epilogue.operands.begin(), s.epilogue.operands.end(), is_factor));

  const int64_t up_start =
      has_bias ? bytes_of(bias->dtype, s.embedding.interleaves ? 1 : s.sizes.n) : 0;
  std::array operands = {
      ck_jit_device_operand(kFactor, w.factor), ck_jit_device_operand(kBias, w.bias),
      ck_jit_device_operand(kUpBias, static_cast<const char*>(w.bias) + up_start)};
  operands[0].group_stride = 1;
  operands[1].group_stride = operands[2].group_stride = s.sizes.n * s.b_columns_per_output();
  args.b = w.data, args.b_scale = w.scale, args.b_zero = w.zero, args.d = &somewhere;
  args.group_offsets = reinterpret_cast<const std::int32_t*>(&somewhere);
  args.operands = operands.data(), args.operand_count = operands.size();
  codegen::bind_arguments(s, layer.products.at(index), args, call);
}

}  // namespace

bool bind_arguments(const Layer& layer, int64_t tokens, const ck_jit_moe_args& args, Bound& bound) {
  if (tokens == 0) return false;
  const GemmProblem& first = layer.products[0];
  const int64_t element = bytes_of(first.a.dtype);
  device::moe::Params& p = bound.params = {};
  p.tokens = tokens;
  p.ids = address_of("topk_ids", args.topk_ids, 4),
  p.weights = address_of("topk_weights", args.topk_weights, 4);
  check_given("expert_map", args.expert_map, layer.global_experts > 0);
  if (args.expert_map != nullptr) p.expert_map = address_of("expert_map", args.expert_map, 4);
  p.out = address_of("out", args.out, element);
  p.ld_out = checked_ld("ld_out", args.ld_out, Layout::row_major, {tokens, first.k});
  extent("out", 0, tokens, p.ld_out);
  address_of("x", args.x, element);
  checked_ld("ldx", args.ldx, Layout::row_major, {tokens, first.k});

  for (const int index : {0, 1}) {
    ck_jit_gemm_args product = CK_JIT_GEMM_ARGS_INIT;
    product.m = tokens * layer.topk;
    product.a = index == 0 ? args.x : &somewhere, product.lda = index == 0 ? args.ldx : 0;
    try {
      bind_product(layer, index, index == 0 ? args.w1 : args.w2, product, bound.products.at(index));
    } catch (const Error& error) {
      reject("w{}: {}", index + 1, error.what());
    }
  }
  return true;
}

// Only the last kernel writes `out`, by when all else has been read. So it may be x.
void check_overlap(const Layer& layer, const Bound& bound) {
  const device::moe::Params& p = bound.params;
  const GemmProblem& first = layer.products[0];
  const StridedView out = {
      p.out, bytes_of(first.a.dtype, first.k), {{{p.tokens, bytes_of(first.a.dtype, p.ld_out)}}}};
  if (overlap_of(out, {p.weights, 4 * layer.topk * p.tokens}) != Overlap::none)
    reject(
        "out overlaps topk_weights, so the result would depend on timing. Give out memory of its "
        "own");
}

std::size_t workspace_bytes(const Layer& layer, int64_t tokens) {
  return parts_of(layer, tokens).end + kAlignment;
}

void place_in_workspace(const Layer& layer, const void* workspace, Bound& bound) {
  device::moe::Params& p = bound.params;
  auto& [first, second] = bound.products;
  const Parts parts = parts_of(layer, p.tokens);
  const std::uint64_t start =
      (reinterpret_cast<std::uintptr_t>(workspace) + kAlignment - 1) / kAlignment * kAlignment;
  p.offsets = first.group_offsets = second.group_offsets = start + parts.offsets;
  p.sources = first.row_sources = start + parts.sources;
  p.rows = start + parts.rows;
  first.d.address = second.a.address = start + parts.activations;
  p.results = second.d.address = start + parts.results;
}

}  // namespace ck_jit::codegen::moe
