#include "codegen/gemm/kernel.hpp"

#include <xxhash.h>

#include <algorithm>
#include <array>
#include <cstdio>

#include "codegen/common/dtype.hpp"
#include "codegen/common/errors.hpp"
#include "codegen/gemm/main_loop.hpp"
#include "codegen/gemm/problem.hpp"

namespace ck_jit::codegen {
namespace {

std::string size_text(std::int64_t size) { return size == kDynamic ? "X" : std::to_string(size); }

std::string scale_text(char operand, const Scale& scale) {
  if (scale.scaling == Scaling::none) return "";
  return fmt::format("_{}{}{}{}{}", operand, name_of(scale.scaling),
                     varies_along_k(scale) ? std::to_string(scale.size) : "", name_of(scale.dtype),
                     scale.zero_points ? "z" : "");
}

// Trimmed tiles are slow to compile and gain nothing from fixed sizes, so layers share their code.
GemmKernel as_compiled(GemmKernel kernel) {
  if (kernel.tile.trims) kernel.signature.sizes = {kDynamic, kDynamic, kDynamic};
  return kernel;
}

}  // namespace

DType Signature::sum_type() const {
  if (a.dtype == DType::f64 || wide_sums) return DType::f64;
  return a.dtype == DType::i8 && !scales_along_k() ? DType::i32 : DType::f32;
}

// A power of two may take an element out of f16's range. Longer groups than MX's keep the 8-bit
// instruction, and take little time to scale. A load across k would need a scale for each element.
bool Signature::folds(bool is_b) const {
  const Scale& scale = is_b ? b_scale : a_scale;
  const bool is_along_k = is_b ? b.layout == Layout::col_major : a.layout == Layout::row_major;
  if (!varies_along_k(scale) || !is_along_k) return false;
  return scale.dtype == DType::f8e4m3 ||
         (scale.dtype == DType::f8e8m0 && scale.size == 32 && a.dtype != DType::f16);
}

bool Signature::scales_sums(bool is_b) const {
  return varies_along_k(is_b ? b_scale : a_scale) && !folds(is_b);
}

std::int64_t Signature::scale_size() const {
  return varies_along_k(a_scale) ? a_scale.size : varies_along_k(b_scale) ? b_scale.size : 0;
}

bool Signature::saves_amax() const {
  return std::any_of(epilogue.operands.begin(), epilogue.operands.end(),
                     [](const ExpressionOperand& operand) { return operand.is_amax(); });
}

// bf16 holds every element of 8 or 4 bits, and its step is never deeper than a group.
const Instruction& Signature::instruction(const Hardware& hardware, Math allowed) const {
  const Instruction& own = instruction_for(hardware.isa, a.dtype, b.dtype, allowed);
  if (bits_of(own.a) != 8 || scale_size() == 0) return own;
  if (!folds(false) && !folds(true) && scale_size() >= own.shape(hardware).step_bytes()) return own;
  return instruction_for(hardware.isa, DType::bf16, DType::bf16, allowed);
}

bool Signature::has_weight_factors() const {
  return has_quantised_weights(a.dtype, b.dtype) &&
         (varies_along_k(b_scale) || b_scale.zero_points);
}

bool Signature::may_wrap(std::int64_t k) const {
  constexpr std::int64_t kLargestTerm = std::int64_t{128} * 128;
  return sum_type() == DType::i32 && k * kLargestTerm > INT32_MAX;
}

std::string to_text(const Signature& s) {
  std::string text(name_of(s.a.dtype));
  if (s.b.dtype != s.a.dtype) text += fmt::format("x{}", name_of(s.b.dtype));
  if (s.d.dtype != s.a.dtype) text += fmt::format("_to_{}", name_of(s.d.dtype));
  text += fmt::format("_{}{}{}_m{}_n{}_k{}", letter_of(s.a.layout), letter_of(s.b.layout),
                      letter_of(s.d.layout), size_text(s.sizes.m), size_text(s.sizes.n),
                      size_text(s.sizes.k));
  if (s.c.dtype != s.d.dtype || s.c.layout != s.d.layout) {
    text += fmt::format("_c{}{}", name_of(s.c.dtype), letter_of(s.c.layout));
  }
  constexpr std::array<std::string_view, 4> kMathTexts = {"", "_tf32", "_denormals", "_flush"};
  text += kMathTexts.at(static_cast<std::size_t>(s.math));
  if (s.wide_sums) text += "_wide";
  text += scale_text('a', s.a_scale) + scale_text('b', s.b_scale);
  if (s.groups.grouping != Grouping::none) text += fmt::format("_groups{}", s.groups.count);
  if (s.depth_groups > 0) text += fmt::format("_kgroups{}", s.depth_groups);
  if (!s.epilogue.nodes.empty()) {
    const std::string epilogue = canonical_text(s.epilogue);
    const XXH128_hash_t hash = XXH3_128bits(epilogue.data(), epilogue.size());
    text += fmt::format("_{}{:016x}{:016x}", s.epilogue.gated ? "gated" : "fused", hash.high64,
                        hash.low64);
  }
  return text;
}

std::string to_text(const Tile& t) {
  std::string text = fmt::format("{}_{}x{}x{}_w{}x{}_s{}", t.loop->name(), t.m, t.n, t.k, t.waves_m,
                                 t.waves_n, t.stages);
  if (t.cluster_m * t.cluster_n * t.cluster_k > 1) {
    text += fmt::format("_c{}x{}x{}", t.cluster_m, t.cluster_n, t.cluster_k);
  }
  if (t.residents > 1) text += fmt::format("_by{}", t.residents);
  if (t.swapped) text += "_swapped";
  if (t.shifts) text += "_shifting";
  if (t.trims) text += "_trimmed";
  if (t.ring) text += "_ring";
  if (t.direct) text += "_direct";
  if (t.splits) text += "_split";
  if (t.generic) text += "_generic";
  return text;
}

Tile parse_tile(std::string_view text) {
  const std::string_view name = text.substr(0, text.find('_'));
  const std::string numbers(text.substr(name.size()));
  const auto has = [&](const char* word) { return numbers.find(word) != std::string::npos; };

  Tile t;
  for (const MainLoop* loop : main_loops()) {
    if (loop->name() == name) t.loop = loop;
  }
  // Whatever this misreads fails the comparison below.
  // NOLINTNEXTLINE(bugprone-unchecked-string-to-number-conversion)
  std::sscanf(numbers.c_str(), "_%4dx%4dx%4d_w%2dx%2d_s%2d_c%2dx%2dx%2d", &t.m, &t.n, &t.k,
              &t.waves_m, &t.waves_n, &t.stages, &t.cluster_m, &t.cluster_n, &t.cluster_k);
  if (has("_by")) t.residents = numbers[numbers.find("_by") + 3] - '0';
  t.swapped = has("_swapped");
  t.shifts = has("_shifting");
  t.trims = has("_trimmed");
  t.ring = has("_ring");
  t.direct = has("_direct");
  t.splits = has("_split");
  t.generic = has("_generic");
  if (t.loop == nullptr || to_text(t) != text) {
    reject("'{}' is no tile; `ck-jit inspect` shows how they are spelt", text.substr(0, 80));
  }
  return t;
}

std::string GemmKernel::name() const {
  return fmt::format("gemm_{}_{}", to_text(as_compiled(*this).signature), to_text(tile));
}

Source GemmKernel::source() const { return tile.loop->source(as_compiled(*this)); }

bool GemmKernel::accepts(const GemmParams& call) const {
  return !signature.may_wrap(call.k) && tile.loop->accepts(*this, call);
}

bool GemmKernel::workspace_is_optional(const GemmParams& call) const {
  return tile.loop->workspace_is_optional(*this, call);
}

Schedule GemmKernel::schedule(const GemmParams& call, int compute_units) const {
  return tile.loop->schedule(*this, {call.m, call.n, call.k}, batch_of(call), compute_units);
}

std::size_t GemmKernel::workspace_bytes(const GemmParams& call, const Schedule& schedule) const {
  return tile.loop->workspace_bytes(*this, call, schedule);
}

void GemmKernel::launch(GemmParams& call, const Schedule& schedule, Launcher& launcher) const {
  tile.loop->launch(*this, call, schedule, launcher);
}

std::size_t GemmKernel::workspace_bound(const Sizes& largest, std::int64_t members,
                                        int compute_units) const {
  return tile.loop->workspace_bound(*this, largest, members, compute_units);
}

double GemmKernel::seconds(const Sizes& sizes, std::int64_t members, int compute_units) const {
  return tile.loop->schedule(*this, sizes, members, compute_units).seconds;
}

}  // namespace ck_jit::codegen
