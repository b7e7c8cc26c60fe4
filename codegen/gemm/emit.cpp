#include "codegen/gemm/emit.hpp"

#include <array>

#include "codegen/common/dtype.hpp"
#include "codegen/common/errors.hpp"
#include "codegen/common/expression_source.hpp"
#include "codegen/gemm/problem.hpp"

namespace ck_jit::codegen {
namespace {

std::string size_constant(std::int64_t size) {
  return size == kDynamic ? "kDynamic" : std::to_string(size);
}

std::string matrix_kind(DType type, Layout layout) {
  return fmt::format("{{Type::{}, {}}}", name_of(type), layout == Layout::row_major);
}

std::string scale_kind(const Signature& s, bool is_b) {
  const Scale& scale = is_b ? s.b_scale : s.a_scale;
  return fmt::format("{{Scaling::{}, Type::{}, {}, {}, {}}}", name_of(scale.scaling),
                     name_of(scale.dtype), scale.size, scale.zero_points, s.folds(is_b));
}

// f32 cannot hold every i32, and would round a plain integer sum before bf16 rounds it again.
DType real_type(const Signature& s) {
  const bool plain_integers = s.a.dtype == DType::i8 && s.is_plain();
  const bool wide = s.a.dtype == DType::f64 || s.d.dtype == DType::f64 || s.d.dtype == DType::i32 ||
                    (plain_integers && s.d.dtype == DType::bf16);
  return wide ? DType::f64 : DType::f32;
}

std::string expression_source(const Expression& expression) {
  constexpr std::array<std::string_view, 4> kIndexings = {"scalar", "by_row", "by_column",
                                                          "matrix"};
  std::string kinds;
  for (const ExpressionOperand& operand : expression.operands) {
    kinds += fmt::format("{{{}, Indexing::{}, {}}}, ", matrix_kind(operand.dtype, operand.layout),
                         kIndexings[static_cast<std::size_t>(operand.indexing)], operand.output);
  }

  // The list ends with a spare row, as an array cannot be empty.
  return fmt::format(R"(  static constexpr int kOperandCount = {};
  static constexpr OperandKind kOperands[] = {{{}{{}}}};

  static CK_DEVICE Real expression(Real acc, [[maybe_unused]] Real up,
                                   [[maybe_unused]] Real (&x)[kOperandCount + 1]) {{
{}  }}
)",
                     expression.operands.size(), kinds, expression_body(expression, {"acc", "up"}));
}

std::string signature_source(const Signature& s) {
  return fmt::format(R"(  static constexpr u32 kM = {}, kN = {}, kK = {};
  static constexpr MatrixKind kA = {};
  static constexpr MatrixKind kB = {};
  static constexpr MatrixKind kC = {};
  static constexpr MatrixKind kD = {};
  static constexpr ScaleKind kAScale = {};
  static constexpr ScaleKind kBScale = {};
  static constexpr bool kHasWeightFactors = {}, kScalesAlongK = {};
  static constexpr bool kGated = {}, kIsImplicit = {}, kScatters = {};
  static constexpr u32 kHalves = kGated ? 2 : 1;  // of B, which has n columns of each
  static constexpr u32 kGroups = {};  // of rows
  static constexpr bool kGroupsDepth = {}, kGathersRows = {}, kInterleaves = {};

  static constexpr Type kSumType = Type::{};
  using Sum = {};
  using Real = {};

)",
                     size_constant(s.sizes.m), size_constant(s.sizes.n), size_constant(s.sizes.k),
                     matrix_kind(s.a.dtype, s.a.layout), matrix_kind(s.b.dtype, s.b.layout),
                     matrix_kind(s.c.dtype, s.c.layout), matrix_kind(s.d.dtype, s.d.layout),
                     scale_kind(s, false), scale_kind(s, true), s.has_weight_factors(),
                     s.scales_along_k(), s.epilogue.gated, s.implicit.has_value(), s.scatters(),
                     s.groups.count, s.depth_groups > 0, s.embedding.gathers_rows,
                     s.embedding.interleaves, name_of(s.sum_type()), device_scalar(s.sum_type()),
                     device_scalar(real_type(s)));
}

}  // namespace

SourceWriter begin_source(const Target& target, const Signature& signature,
                          std::string_view title) {
  SourceWriter writer(target, title);
  if (target.toolchain() == Toolchain::hiprtc) {
    // The templates fix the order of instructions where it matters.
    if (target.hardware.isa != Isa::portable)
      writer.add_options({"-mllvm", "-enable-post-misched=0"});
    // In its usual order, the allocator shuffles a large tile's sums on each turn of the loop.
    if (is_cdna(target.hardware.isa)) {
      writer.add_options({"-mllvm", "-greedy-reverse-local-assignment=1"});
    }
  }
  writer.include("gemm/kinds.hpp");
  if (!signature.epilogue.nodes.empty()) writer.include("tile/activations.hpp");
  return writer;
}

std::string config_source(const Signature& signature, std::string_view loop_members) {
  return fmt::format("struct Config {{\n{}{}\n{}}};\n", signature_source(signature),
                     expression_source(signature.epilogue), loop_members);
}

std::string Extension::within(const std::string& text) const {
  return space.empty()
             ? text
             : fmt::format("namespace {0} {{\n\n{1}\n}}  // namespace {0}\n", space, text);
}

}  // namespace ck_jit::codegen
