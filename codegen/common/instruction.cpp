#include "codegen/common/instruction.hpp"

#include <array>

#include "codegen/common/dtype.hpp"
#include "codegen/common/errors.hpp"

namespace ck_jit::codegen {
namespace {

template <class... Isas>
constexpr unsigned on(Isas... isas) {
  return ((1U << static_cast<int>(isas)) | ...);
}

constexpr unsigned kCdna1 = on(Isa::cdna1), kCdna2 = on(Isa::cdna2);
constexpr unsigned kCdna3 = on(Isa::cdna3), kCdna4 = on(Isa::cdna4);
constexpr unsigned kRdna3 = on(Isa::rdna3), kRdna4 = on(Isa::rdna4), kGfx125 = on(Isa::gfx125);
constexpr unsigned kDot = on(Isa::gcn_dot, Isa::rdna2), kMma = on(Isa::ampere, Isa::hopper);
constexpr unsigned kAll = ~0U;

constexpr std::string_view kMfma = "sums = __builtin_amdgcn_{0}(b, a, sums, 0, 0, 0);";
constexpr std::string_view kWmma = "sums = __builtin_amdgcn_{0}(b, a, sums);";
constexpr std::string_view kSignedWmma =
    "sums = __builtin_amdgcn_{0}(true, b, true, a, sums, false);";
// The other arguments could negate the operands, or hint that they are used again.
constexpr std::string_view kGfx125Wmma =
    "sums = __builtin_amdgcn_{0}(false, b, false, a, 0, sums, false, false);";
constexpr std::string_view kGfx125Fp8 = "sums = __builtin_amdgcn_{0}(b, a, 0, sums, false, false);";
constexpr std::string_view kGfx125Signed =
    "sums = __builtin_amdgcn_{0}(true, b, true, a, sums, false, false);";
constexpr std::string_view kDotProduct = "sums[0] = __builtin_amdgcn_{0}(a, b, sums[0], false);";
constexpr std::string_view kFloatMma = R"(CK_MMA("{0}", "+f", b, a, a2, sums, sums2);)";
constexpr std::string_view kIntegerMma = R"(CK_MMA("{0}", "+r", b, a, a2, sums, sums2);)";
constexpr std::string_view kDoubleMma = "mma_f64(b, a, a2, sums, sums2);";
// The formats are 0 for e4m3 and 1 for e5m2, and a scale of 127 is 2^0.
constexpr std::string_view kScaledMfma =
    "sums = __builtin_amdgcn_{0}(b, a, sums, kTypeB == Type::f8e5m2, kTypeA == Type::f8e5m2, "
    "0, 127, 0, 127);";
constexpr std::string_view kMxFp8 =
    "sums = __builtin_amdgcn_{0}(b, a, sums, kTypeB == Type::f8e5m2, kTypeA == Type::f8e5m2, "
    "ByteB, b_scales, ByteA, a_scales);";
// Format 4 is e2m1, which fills half of the registers.
constexpr std::string_view kMxFp4 =
    "sums = __builtin_amdgcn_{0}((Vector<i32, 8>{{b[0], b[1], b[2], b[3]}}), "
    "(Vector<i32, 8>{{a[0], a[1], a[2], a[3]}}), sums, 4, 4, ByteB, b_scales, ByteA, a_scales);";
constexpr std::string_view kFma = "sums[0] = multiply_add(a, b, sums[0]);";
// The elements stay packed in LDS, which halves its traffic, and are widened in registers.
constexpr std::string_view kPackedFma =
    "const Packed<kTypeA, 32 / kBits<kTypeA>> x = {{{{a}}}}, y = {{{{b}}}};\n"
    "  for_each_index<0, 32 / kBits<kTypeA>>([&](auto i) CK_INLINE {{\n"
    "    sums[0] = multiply_add(x.get<Sum>(i.value), y.get<Sum>(i.value), sums[0]);\n"
    "  }});";

constexpr DType f64 = DType::f64, f32 = DType::f32, f16 = DType::f16, bf16 = DType::bf16;
constexpr DType i8 = DType::i8, e4 = DType::f8e4m3, e5 = DType::f8e5m2, f4 = DType::f4e2m1;
constexpr DType e4z = DType::f8e4m3fnuz, e5z = DType::f8e5m2fnuz;
constexpr Lanes alone = Lanes::alone, blocked = Lanes::blocked;
constexpr Lanes interleaved = Lanes::interleaved, paired = Lanes::paired_rows;

// The first row that fits wins. An fp8 builtin names B's format first, as B is its first operand.
// clang-format off
constexpr Instruction kInstructions[] = {
  // name                                  isas                      A     B     lanes  groups slice        bytes cycles
  {"mfma_f32_16x16x32_f16",                kCdna4,                   f16,  f16,  blocked,     4, "Vector<_Float16, 8>",  16, 16, kMfma},
  {"mfma_f32_16x16x32_bf16",               kCdna4,                   bf16, bf16, blocked,     4, "Vector<__bf16, 8>",    16, 16, kMfma},
  {"mfma_i32_16x16x64_i8",                 kCdna4,                   i8,   i8,   blocked,     4, "Vector<i32, 4>",       16, 16, kMfma},
  {"mfma_scale_f32_16x16x128_f8f6f4",      kCdna4,                   e4,   e4,   blocked,     4, "Vector<i32, 8>",       32, 32, kScaledMfma},
  {"mfma_scale_f32_16x16x128_f8f6f4",      kCdna4,                   e4,   e5,   blocked,     4, "Vector<i32, 8>",       32, 32, kScaledMfma},
  {"mfma_scale_f32_16x16x128_f8f6f4",      kCdna4,                   e5,   e4,   blocked,     4, "Vector<i32, 8>",       32, 32, kScaledMfma},
  {"mfma_scale_f32_16x16x128_f8f6f4",      kCdna4,                   e5,   e5,   blocked,     4, "Vector<i32, 8>",       32, 32, kScaledMfma},

  {"mfma_f32_16x16x16f16",                 kCdna3,                   f16,  f16,  blocked,     4, "Vector<_Float16, 4>",   8, 16, kMfma},
  {"mfma_f32_16x16x16bf16_1k",             kCdna3,                   bf16, bf16, blocked,     4, "Vector<short, 4>",      8, 16, kMfma},
  {"mfma_i32_16x16x32_i8",                 kCdna3,                   i8,   i8,   blocked,     4, "long",                  8, 16, kMfma},
  {"mfma_f32_16x16x32_fp8_fp8",            kCdna3,                   e4z,  e4z,  blocked,     4, "long",                  8, 16, kMfma},
  {"mfma_f32_16x16x32_bf8_fp8",            kCdna3,                   e4z,  e5z,  blocked,     4, "long",                  8, 16, kMfma},
  {"mfma_f32_16x16x32_fp8_bf8",            kCdna3,                   e5z,  e4z,  blocked,     4, "long",                  8, 16, kMfma},
  {"mfma_f32_16x16x32_bf8_bf8",            kCdna3,                   e5z,  e5z,  blocked,     4, "long",                  8, 16, kMfma},
  {"mfma_f32_16x16x8_xf32",                kCdna3,                   f32,  f32,  blocked,     4, "Vector<float, 2>",      8, 16, kMfma, 0, true},

  {"mfma_f32_16x16x16f16",                 kCdna1 | kCdna2,          f16,  f16,  blocked,     4, "Vector<_Float16, 4>",   8, 32, kMfma, kCdna2},
  {"mfma_f32_16x16x16bf16_1k",             kCdna2,                   bf16, bf16, blocked,     4, "Vector<short, 4>",      8, 32, kMfma, kCdna2},
  {"mfma_f32_16x16x8bf16",                 kCdna1,                   bf16, bf16, blocked,     4, "Vector<short, 2>",      4, 32, kMfma},
  {"mfma_i32_16x16x16i8",                  kCdna1 | kCdna2,          i8,   i8,   blocked,     4, "i32",                   4, 32, kMfma},
  {"mfma_f32_16x16x4f32",       kCdna1 | kCdna2 | kCdna3 | kCdna4,   f32,  f32,  blocked,     4, "float",                 4, 32, kMfma},
  {"mfma_f64_16x16x4f64",                  kCdna2 | kCdna3 | kCdna4, f64,  f64,  interleaved, 4, "double",                8, 32, kMfma},

  {"wmma_f32_16x16x32_f16",                kGfx125,                  f16,  f16,  blocked,     2, "Vector<_Float16, 16>", 32,  8, kGfx125Wmma},
  {"wmma_f32_16x16x32_bf16",               kGfx125,                  bf16, bf16, blocked,     2, "Vector<__bf16, 16>",   32,  8, kGfx125Wmma},
  {"wmma_f32_16x16x4_f32",                 kGfx125,                  f32,  f32,  blocked,     2, "Vector<float, 2>",      8, 16, kGfx125Wmma},
  {"wmma_i32_16x16x64_iu8",                kGfx125,                  i8,   i8,   blocked,     2, "Vector<i32, 8>",       32, 16, kGfx125Signed},
  {"wmma_f32_16x16x64_fp8_fp8",            kGfx125,                  e4,   e4,   blocked,     2, "Vector<i32, 8>",       32,  8, kGfx125Fp8},
  {"wmma_f32_16x16x64_bf8_fp8",            kGfx125,                  e4,   e5,   blocked,     2, "Vector<i32, 8>",       32,  8, kGfx125Fp8},
  {"wmma_f32_16x16x64_fp8_bf8",            kGfx125,                  e5,   e4,   blocked,     2, "Vector<i32, 8>",       32,  8, kGfx125Fp8},
  {"wmma_f32_16x16x64_bf8_bf8",            kGfx125,                  e5,   e5,   blocked,     2, "Vector<i32, 8>",       32,  8, kGfx125Fp8},

  {"wmma_f32_16x16x16_f16_w32_gfx12",      kRdna4,                   f16,  f16,  blocked,     2, "Vector<_Float16, 8>",  16, 16, kWmma},
  {"wmma_f32_16x16x16_bf16_w32_gfx12",     kRdna4,                   bf16, bf16, blocked,     2, "Vector<short, 8>",     16, 16, kWmma},
  {"wmma_i32_16x16x16_iu8_w32_gfx12",      kRdna4,                   i8,   i8,   blocked,     2, "Vector<i32, 2>",        8,  8, kSignedWmma},
  {"wmma_f32_16x16x16_fp8_fp8_w32_gfx12",  kRdna4,                   e4,   e4,   blocked,     2, "Vector<i32, 2>",        8,  8, kWmma},
  {"wmma_f32_16x16x16_bf8_fp8_w32_gfx12",  kRdna4,                   e4,   e5,   blocked,     2, "Vector<i32, 2>",        8,  8, kWmma},
  {"wmma_f32_16x16x16_fp8_bf8_w32_gfx12",  kRdna4,                   e5,   e4,   blocked,     2, "Vector<i32, 2>",        8,  8, kWmma},
  {"wmma_f32_16x16x16_bf8_bf8_w32_gfx12",  kRdna4,                   e5,   e5,   blocked,     2, "Vector<i32, 2>",        8,  8, kWmma},

  {"wmma_f32_16x16x16_f16_w32",            kRdna3,                   f16,  f16,  interleaved, 1, "Vector<_Float16, 16>", 32, 32, kWmma},
  {"wmma_f32_16x16x16_bf16_w32",           kRdna3,                   bf16, bf16, interleaved, 1, "Vector<short, 16>",    32, 32, kWmma},
  {"wmma_i32_16x16x16_iu8_w32",            kRdna3,                   i8,   i8,   interleaved, 1, "Vector<i32, 4>",       16, 32, kSignedWmma},

  {"m16n8k16.row.col.f32.f16.f16.f32",     kMma,                     f16,  f16,  paired,      4, "Words<2>",              8,  8, kFloatMma},
  {"m16n8k16.row.col.f32.bf16.bf16.f32",   kMma,                     bf16, bf16, paired,      4, "Words<2>",              8,  8, kFloatMma},
  {"m16n8k8.row.col.f32.tf32.tf32.f32",    kMma,                     f32,  f32,  paired,      4, "Words<2>",              8,  8, kFloatMma, 0, true},
  {"m16n8k32.row.col.s32.s8.s8.s32",       kMma,                     i8,   i8,   paired,      4, "Words<2>",              8,  8, kIntegerMma},
  {"m16n8k8.row.col.f64.f64.f64.f64",      on(Isa::hopper),          f64,  f64,  paired,      4, "Doubles",              16, 32, kDoubleMma},
  // Four of these at a time.
  {"m8n8k4.row.col.f64.f64.f64.f64",       on(Isa::ampere),          f64,  f64,  paired,      4, "Doubles",              16, 64, kDoubleMma},

  // The cycles of these are a wave32's. fdot2 flushes subnormals on gfx90a alone.
  {"fdot2",                                kDot,                     f16,  f16,  alone,       1, "Vector<_Float16, 2>",   4,  1, kDotProduct},
  {"sdot4",                                kDot,                     i8,   i8,   alone,       1, "i32",                   4,  1, kDotProduct},
  {"fma",                                  kAll,                     f64,  f64,  alone,       1, "double",                8,  8, kFma},
  {"fma",                                  kAll,                     f32,  f32,  alone,       1, "float",                 4,  1, kFma},
  {"fma",                                  ~kCdna2,                  f16,  f16,  alone,       1, "u32",                   4,  2, kPackedFma},
  {"fma",                                  ~kCdna2,                  bf16, bf16, alone,       1, "u32",                   4,  2, kPackedFma},
  {"mad",                                  kAll,                     i8,   i8,   alone,       1, "u32",                   4,  4, kPackedFma},
};

constexpr Instruction kScaledInstructions[] = {
  {"mfma_scale_f32_16x16x128_f8f6f4",      kCdna4,                   f4,   f4,   blocked,     4, "Vector<i32, 4>",       16, 16, kMxFp4, 0, false, true},
  {"mfma_scale_f32_16x16x128_f8f6f4",      kCdna4,                   e4,   e4,   blocked,     4, "Vector<i32, 8>",       32, 32, kMxFp8, 0, false, true},
  {"mfma_scale_f32_16x16x128_f8f6f4",      kCdna4,                   e4,   e5,   blocked,     4, "Vector<i32, 8>",       32, 32, kMxFp8, 0, false, true},
  {"mfma_scale_f32_16x16x128_f8f6f4",      kCdna4,                   e5,   e4,   blocked,     4, "Vector<i32, 8>",       32, 32, kMxFp8, 0, false, true},
  {"mfma_scale_f32_16x16x128_f8f6f4",      kCdna4,                   e5,   e5,   blocked,     4, "Vector<i32, 8>",       32, 32, kMxFp8, 0, false, true},
};
// clang-format on

const Instruction* find(Isa isa, Math math, DType a, DType b) {
  for (const Instruction& row : kInstructions) {
    const bool allowed =
        (!row.tf32 || math == Math::tf32) && (!row.flushes_on(isa) || math != Math::keep_denormals);
    if (row.a == a && row.b == b && (row.isas & on(isa)) != 0 && allowed) return &row;
  }
  return nullptr;
}

}  // namespace

DType Instruction::partial_type() const { return a == f64 ? f64 : a == i8 ? DType::i32 : f32; }

bool Instruction::flushes_on(Isa isa) const { return (flushes & on(isa)) != 0; }

const Instruction& instruction_for(Isa isa, DType a, DType b, Math math) {
  // Every fp8 or fp4 value is a normal bf16, and every 16-bit float fits an f32. Where B's type
  // differs, it holds narrower weights, which fit A's.
  const DType half = is_narrow_float(a) ? bf16 : a;
  if (const Instruction* own = find(isa, math, a, b)) return *own;
  if (const Instruction* converted = find(isa, math, half, half)) return *converted;
  if (!is_half(half)) fail(Status::internal_error, "no instruction multiplies {}", name_of(a));
  return *find(isa, math, f32, f32);
}

const Instruction* scaled_instruction_for(Isa isa, DType a, DType b) {
  const auto in_lds = [&](DType type) { return type == f4 && a != b ? e4 : type; };
  for (const Instruction& row : kScaledInstructions) {
    if (row.a == in_lds(a) && row.b == in_lds(b) && (row.isas & on(isa)) != 0) return &row;
  }
  return nullptr;
}

std::string mma_source(std::string_view name, const Instruction& x, const Hardware& hardware) {
  constexpr std::array<std::string_view, 4> kLanes = {"alone", "blocked", "interleaved",
                                                      "paired_rows"};
  constexpr std::string_view kPlain =
      R"(static CK_DEVICE void mma(Slice a, [[maybe_unused]] Slice a2, Slice b, Accumulator& sums,
                            [[maybe_unused]] Accumulator& sums2))";
  constexpr std::string_view kScaled = R"(template <int ByteA, int ByteB>
  static CK_DEVICE void mma(Slice a, u32 a_scales, Slice b, u32 b_scales, Accumulator& sums))";
  return fmt::format(R"(struct {} : MmaLayout<Type::{}, Type::{}, {}, {}, Lanes::{}, {}, {}> {{
  {} {{
    {}
  }}
}};
)",
                     name, name_of(x.a), name_of(x.b), device_scalar(x.partial_type()), x.slice,
                     kLanes.at(static_cast<std::size_t>(x.lanes)), hardware.wave_size,
                     x.lane_groups, x.takes_scales ? kScaled : kPlain,
                     fmt::format(fmt::runtime(x.statement), x.name));
}

}  // namespace ck_jit::codegen
