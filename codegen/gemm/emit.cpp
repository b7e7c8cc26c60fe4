#include "codegen/gemm/emit.hpp"

#include <array>

#include "codegen/common/dtype.hpp"
#include "codegen/common/embedded.hpp"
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

std::string scale_kind(const Scale& scale) {
  return fmt::format("{{Scaling::{}, Type::{}, {}, {}}}", name_of(scale.scaling),
                     name_of(scale.dtype), scale.size, scale.zero_points);
}

// f32 cannot hold every i32, and would round a plain integer sum before bf16 rounds it again.
DType real_type(const Signature& s) {
  const bool plain_integers = s.a.dtype == DType::i8 && s.a_scale.scaling == Scaling::none &&
                              s.b_scale.scaling == Scaling::none && s.epilogue.nodes.empty();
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

  return fmt::format(R"(constexpr int kOperandCount = {};
constexpr OperandKind kOperands[] = {{{}{{}}}};

CK_DEVICE Real expression(Real acc, [[maybe_unused]] Real up,
                          [[maybe_unused]] Real (&x)[kOperandCount + 1]) {{
{}}}
)",
                     expression.operands.size(), kinds, expression_body(expression, {"acc", "up"}));
}

std::string signature_source(const Signature& s) {
  return fmt::format(R"(constexpr u32 kM = {}, kN = {}, kK = {};
constexpr MatrixKind kA = {};
constexpr MatrixKind kB = {};
constexpr MatrixKind kC = {};
constexpr MatrixKind kD = {};
constexpr ScaleKind kAScale = {};
constexpr ScaleKind kBScale = {};
constexpr bool kHasWeightFactors = {}, kScalesAlongK = {};
constexpr bool kGated = {};
constexpr u32 kGroups = {};

constexpr Type kSumType = Type::{};
using Sum = {};
using Real = {};

)",
                     size_constant(s.sizes.m), size_constant(s.sizes.n), size_constant(s.sizes.k),
                     matrix_kind(s.a.dtype, s.a.layout), matrix_kind(s.b.dtype, s.b.layout),
                     matrix_kind(s.c.dtype, s.c.layout), matrix_kind(s.d.dtype, s.d.layout),
                     scale_kind(s.a_scale), scale_kind(s.b_scale), s.has_weight_factors(),
                     s.scales_along_k(), s.epilogue.gated, s.groups.count, name_of(s.sum_type()),
                     device_scalar(s.sum_type()), device_scalar(real_type(s)));
}

// Waits for LDS alone. Each generation encodes the counters anew; an unknown one gets a fence.
std::string_view wait_for_lds(Isa isa) {
  switch (isa) {
    case Isa::portable: return "";
    case Isa::rdna3: return "#define CK_WAIT_FOR_LDS __builtin_amdgcn_s_waitcnt(0xfc07)\n";
    case Isa::gfx125:
    case Isa::rdna4: return "#define CK_WAIT_FOR_LDS asm volatile(\"s_wait_dscnt 0\")\n";
    default: return "#define CK_WAIT_FOR_LDS __builtin_amdgcn_s_waitcnt(0xc07f)\n";
  }
}

std::string primitives(const Target& target) {
  std::string text(template_text("gemm/params.hpp"));
  if (target.is_nvidia()) return text.append(template_text("nvidia.hpp"));
  if (target.simulated) {
    text.append(template_text("arch/sim/machine.hpp"))
        .append(template_text("arch/sim/builtins.hpp"));
  } else {
    text.append(wait_for_lds(target.hardware.isa));
  }
  return text.append(template_text("amd.hpp"));
}

std::vector<std::string> compiler_options(const Target& target) {
  if (target.is_nvidia()) return {"-std=c++17", "-default-device"};
  if (target.simulated)
    return {"-std=c++17", "-O1", "-fno-strict-aliasing", "-fvisibility=hidden", "-w"};

  std::vector<std::string> options;
  const auto add = [&](std::initializer_list<const char*> more) {
    options.insert(options.end(), more.begin(), more.end());
  };
  add({"-std=c++17", "-O3", "-fno-strict-aliasing", "-fno-gpu-flush-denormals-to-zero"});
  // The templates link no library and make their own vectors; each of these saves compile time.
  add({"-nogpulib", "-fno-slp-vectorize", "-fno-vectorize", "-w"});
  // The templates fix the order where it matters.
  if (target.hardware.isa != Isa::portable) add({"-mllvm", "-enable-post-misched=0"});
  // In its usual order, the allocator shuffles a large tile's sums on each turn of the loop.
  if (is_cdna(target.hardware.isa)) {
    add({"-mllvm", "-greedy-reverse-local-assignment=1"});
  }
  // hipRTC's defaults for these changed between releases, and follow the environment.
  if (target.hardware.wave_size == 32) add({"-mno-wavefrontsize64", "-mcumode"});
  return options;
}

}  // namespace

std::string in_device_namespace(std::string_view declarations) {
  return fmt::format("\nnamespace ck_jit::device {{\n\n{}\n}}  // namespace ck_jit::device\n\n",
                     declarations);
}

std::string_view device_scalar(DType type) {
  return type == DType::f64 ? "double" : type == DType::i32 ? "i32" : "float";
}

Source emit_primitives(const Target& target) {
  return {primitives(target), compiler_options(target), {}};
}

Source emit_common(const GemmKernel& kernel) {
  const Signature& signature = kernel.signature;
  std::string text = fmt::format("// {}\n\n", kernel.name());
  text += primitives(kernel.target);
  text += template_text("numeric.hpp");
  if (!signature.epilogue.nodes.empty()) text += template_text("activations.hpp");
  text += in_device_namespace(signature_source(signature) + expression_source(signature.epilogue));
  text += template_text("product.hpp");
  text += template_text("epilogue.hpp");
  return {text, compiler_options(kernel.target), {}};
}

}  // namespace ck_jit::codegen
