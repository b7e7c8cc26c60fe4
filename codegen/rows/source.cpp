#include "codegen/rows/source.hpp"

#include "codegen/common/dtype.hpp"
#include "codegen/common/expression_source.hpp"
#include "codegen/common/source.hpp"
#include "templates/rows/params.hpp"

namespace ck_jit::codegen::rows {
namespace {

static_assert(device::rows::kMaxOperands == kMaxExpressionOperands);

std::string size_constant(std::int64_t size) {
  return size == kDynamic ? "kDynamic" : std::to_string(size);
}

std::string types_of(const Signature& s) {
  std::string text =
      fmt::format("  static constexpr Type kX = Type::{}, kY = Type::{}, kDx = Type::{};\n",
                  name_of(s.input()), name_of(s.y), name_of(s.x));
  const auto optional = [&](std::string_view name, DType type) {
    const bool is_there = type != DType::unspecified;
    text += fmt::format(
        "  static constexpr bool kHas{0} = {1};\n  static constexpr Type k{0} = Type::{2};\n", name,
        is_there, name_of(is_there ? type : s.x));
  };
  optional("Weight", s.weight);
  optional("Bias", s.bias);
  optional("Residual", s.residual);
  return text;
}

std::string output_of(const Signature& s) {
  std::string kinds;
  for (const ExpressionOperand& operand : s.epilogue.operands) {
    const auto axes = static_cast<int>(operand.indexing);
    kinds += fmt::format("{{Type::{}, {}, {}}}, ", name_of(operand.dtype), (axes & 1) != 0,
                         (axes & 2) != 0);
  }
  const std::string group = s.quantize == 0                  ? "kNotQuantized"
                            : s.quantize == CK_JIT_WHOLE_ROW ? "kWholeRow"
                                                             : std::to_string(s.quantize);
  // Quantised types saturate, so this is their largest value.
  const double limit = s.quantize == 0 ? 0 : round_to(s.y, 1e9);
  return fmt::format(R"(  static constexpr u32 kGroup = {};
  static constexpr Type kScale = Type::{};
  static constexpr float kLimit = {};
  static constexpr int kOperandCount = {};
  static constexpr OperandKind kOperands[] = {{{}{{}}}};

  static CK_DEVICE Real expression(Real y, [[maybe_unused]] const Real (&x)[kOperandCount + 1]) {{
{}  }}
)",
                     group, name_of(s.scale), limit, s.epilogue.operands.size(), kinds,
                     expression_body(s.epilogue, {"y"}));
}

std::string config_of(const Signature& s, const Blueprint& b) {
  return fmt::format(R"(namespace rows {{

struct Config {{
  using Real = {};
  static constexpr bool kHasFunction = {}, kLog = {};
  using Function = {};
  static constexpr u32 kN = {}, kColumns = {}, kPasses = {};
  static constexpr u32 kThreads = {}, kLdsBytes = {};
  static constexpr u32 kPackets = {}, kSingles = {}, kWidth = {};
{}{}{}}};

}}  // namespace rows
)",
                     s.real() == DType::f64 ? "double" : "float", s.has_function(), s.log,
                     s.backward ? s.traits->backward : s.traits->forward, size_constant(s.n),
                     size_constant(s.columns(s.n)), s.passes(), b.threads, b.lds_bytes,
                     b.packets + b.singles, b.singles, b.width, b.members, types_of(s),
                     s.backward ? "" : output_of(s));
}

}  // namespace

Entries::Entries(const Signature& s, const Blueprint& b) {
  int next = 1;
  if (b.chunk > 0 && s.passes() > 1) clear_mailbox = next++;
  if (s.gradients() > 0) sum_columns = next++, finish_columns = next;
}

Source source_of(const Signature& s, const Blueprint& b, const Target& target,
                 const std::string& title) {
  SourceWriter writer(target, title);
  writer.include(s.traits->header);
  writer.include(b.header);
  writer.declare(config_of(s, b));

  const auto add = [&](std::string_view suffix, int threads, int waves, const std::string& call) {
    writer.add_entry(
        fmt::format("ck_jit_{}{}{}", s.traits->name, s.backward ? "_backward" : "", suffix),
        threads, waves, "rows::Params", "rows::" + call);
  };
  const Entries entries(s, b);
  add("", b.threads, b.waves_per_simd, fmt::format("{}<rows::Config>::run", b.kernel));
  if (entries.clear_mailbox > 0) add("_clear", device::rows::kClearThreads, 1, "clear_mailbox");
  if (entries.sum_columns > 0) {
    add("_columns", b.tile_threads, 1, fmt::format("{}<rows::Config>::sum_columns", b.kernel));
    add("_finish", device::rows::kFinishThreads, 1, "finish_columns<rows::Config>");
  }
  return writer.finish();
}

}  // namespace ck_jit::codegen::rows
