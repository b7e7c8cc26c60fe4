// Exact values, which a tolerance would let drift: rounding, saturation, fp8's codes, denormals.
#include <gmock/gmock.h>

#include <cmath>
#include <optional>

#include "codegen/common/dtype.hpp"
#include "codegen/gemm/problem_text.hpp"
#include "tests/kernels/rig.hpp"

namespace ck_jit::test {
namespace {

using codegen::name_of;
using testing::ElementsAre;
using testing::NanSensitiveDoubleEq;
using testing::Pointwise;

constexpr DType kFp8Types[] = {DType::f8e4m3, DType::f8e5m2, DType::f8e4m3fnuz, DType::f8e5m2fnuz};

class Values : public OnDevice {
 protected:
  std::vector<double> product(const GemmProblem& p, const std::vector<double>& a_values,
                              const std::vector<double>& b_values, GemmArgs args = {},
                              std::optional<DType> storage = {}) {
    const Buffer a(rig.platform(), storage.value_or(p.a.dtype), a_values);
    const Buffer b(rig.platform(), p.b.dtype, b_values);
    const Buffer d(rig.platform(), p.d.dtype, p.m * p.n);
    args.a = a.data(), args.b = b.data(), args.d = d.data();
    gemm(rig.context(), p, args);
    return d.get();
  }

  // Each run of k values, summed, through a kernel with these fields. A `storage` of i8 makes the
  // values the bytes of A.
  std::vector<double> sums(const std::string& fields, const std::vector<double>& values,
                           std::int64_t k = 1, std::optional<DType> storage = {}) {
    const std::int64_t m = static_cast<std::int64_t>(values.size()) / k;
    constexpr std::int64_t kDepth = 48;  // enough for the specialised matrix kernel
    GemmProblem p = codegen::from_text("m=1; n=1; k=48; " + fields);
    p.m = m;
    std::vector<double> padded(m * kDepth);
    for (std::int64_t i = 0; i < m * k; ++i) padded[i / k * kDepth + i % k] = values[i];
    return product(p, padded, std::vector<double>(kDepth, 1), {}, storage);
  }
};

TEST_P(Values, SumsRoundToNearestEven) {
  EXPECT_THAT(sums("dtype=bf16", {1, 3. / 256, 1, 1. / 256, NAN, 1}, 2),
              Pointwise(NanSensitiveDoubleEq(), std::vector<double>{1.015625, 1, NAN}));
  EXPECT_THAT(sums("dtype=f16", {1 + 0x1p-10, 0, 1 + 0x1p-10, 0x1p-11, 65504, 16}, 2),
              ElementsAre(1 + 0x1p-10, 1 + 0x1p-9, INFINITY));
}

TEST_P(Values, EveryFp8CodeHasItsOwnValue) {
  for (const DType type : kFp8Types) {
    std::vector<double> codes, values;
    for (int code = -128; code < 128; ++code) {
      codes.push_back(code);
      values.push_back(codegen::load_element(type, &code, 0));
    }
    EXPECT_THAT(sums("out_dtype=f32; dtype=" + std::string(name_of(type)), codes, 1, DType::i8),
                Pointwise(NanSensitiveDoubleEq(), values))
        << name_of(type);
  }
}

TEST_P(Values, SubnormalsSurvive) {
  for (const std::string math : {"standard", "keep_denormals"}) {
    EXPECT_THAT(sums("dtype=f16; math=" + math, {0x1p-24, -0x1p-20, 63.96875}),
                ElementsAre(0x1p-24, -0x1p-20, 63.96875));
    EXPECT_THAT(sums("dtype=bf16; math=" + math, {0x1p-133, -0x1p-127, 1}),
                ElementsAre(0x1p-133, -0x1p-127, 1));
  }
  EXPECT_THAT(
      sums("dtype=f16", {0x1p-24, 64, -65504, INFINITY, NAN}),
      Pointwise(NanSensitiveDoubleEq(), std::vector<double>{0x1p-24, 64, -65504, INFINITY, NAN}));
  const bool flushes = rig.target().hardware.isa == codegen::Isa::cdna2;
  EXPECT_THAT(sums("dtype=f16; math=flush_denormals", {0x1p-24, 100}),
              ElementsAre(flushes ? 0 : 0x1p-24, 100));
}

TEST_P(Values, WeightsTakeScalesOfAnySize) {
  // Every row of A is ones in one group of 32 alone, and k ends inside a tile.
  std::vector<double> a(3 * 96UL);
  for (std::size_t i = 0; i < 96; ++i) a[i / 32 * 96 + i] = 1;
  for (const auto& [type, code, weight] :
       {std::tuple{"u4", 15., 7.}, {"u4", 8., 0.}, {"i8", 1., 1.}}) {
    const GemmProblem p = codegen::from_text(
        std::string("m=3; n=1; k=96; dtype=f16; out_dtype=f32; b_scale=group:32; b_dtype=") + type);
    const auto expect = [&, code = code, weight = weight](const std::vector<double>& factors) {
      const Buffer scale(rig.platform(), DType::f32, factors);
      GemmArgs args;
      args.b_scale = scale.data();
      EXPECT_THAT(product(p, a, std::vector<double>(96, code), args),
                  ElementsAre(32 * weight * factors[0], 32 * weight * factors[1],
                              32 * weight * factors[2]));
    };
    expect({0x1p14, 0x1p15, 0x1p4});
    expect({0x1p-26, 0x1p-40, 0x1p-30});
    if (rig.target().hardware.isa != codegen::Isa::hopper) expect({0x1p14, 0x1p-26, 0x1p4});
  }
}

TEST_P(Values, IntegerSumsNeverWrap) {
  constexpr std::int64_t kDepth = 1 << 17;
  const std::vector<double> line(kDepth, -128);
  for (const std::string k : {"131072", "131072 in 1.."}) {
    const std::string fields = "m=1; n=1; dtype=i8; k=" + k;
    EXPECT_THAT(product(codegen::from_text(fields), line, line), ElementsAre(INT32_MAX));
    if (GetParam() != "sim:gfx942") break;  // slow, and the same on each target
    EXPECT_THAT(product(codegen::from_text(fields + "; out_dtype=f32"), line, line),
                ElementsAre(0x1p31));
  }
}

INSTANTIATE_TEST_SUITE_P(
    , Values, testing::ValuesIn(devices({"sim:gfx90a", "sim:gfx942", "sim:gfx950", "sim:gfx1201"})),
    name_of_device);

using Outputs = Values;

TEST_P(Outputs, NarrowTypesRoundAndSaturateAsTheHostDoes) {
  std::vector<double> values = {NAN, 1e30, -1e30, 127.5, -128.5, 2147483520.0};
  // Every multiple of 1/32 of each power of two: all the ties, and their neighbours.
  for (int exponent = -20; exponent <= 17; ++exponent) {
    for (int i = 32; i < 64; ++i) values.push_back(std::ldexp(i % 3 == 0 ? -i : i, exponent - 5));
  }
  for (const DType type :
       {kFp8Types[0], kFp8Types[1], kFp8Types[2], kFp8Types[3], DType::i8, DType::i32}) {
    std::vector<double> expected = values;
    for (double& value : expected) value = codegen::round_to(type, value);
    EXPECT_THAT(sums("dtype=f32; out_dtype=" + std::string(name_of(type)), values),
                Pointwise(NanSensitiveDoubleEq(), expected))
        << name_of(type);
  }
  EXPECT_THAT(sums("dtype=f32; epilogue=f8e4m3(acc) + i8(acc)", {1000, 2.5}),
              ElementsAre(448 + 127, 2.5 + 2));
}

TEST_P(Outputs, WideValuesAreRoundedOnce) {
  // Just beside the ties of every narrow type, closer than f32 can tell.
  std::vector<double> values = {NAN, INFINITY, 1e300, -1e300, 1e-300, 0x1p-25 + 0x1p-60};
  for (const int bits : {3, 4, 8, 11}) {
    for (const double tie : {1 + std::ldexp(1, -bits), -1 - std::ldexp(3, -bits)})
      values.insert(values.end(), {tie - 0x1p-40, tie, tie + 0x1p-40});
  }
  for (const DType type : {DType::f16, DType::bf16, kFp8Types[0], kFp8Types[3]}) {
    std::vector<double> expected = values;
    for (double& value : expected) value = codegen::round_to(type, value);
    EXPECT_THAT(sums("dtype=f64; out_dtype=" + std::string(name_of(type)), values),
                Pointwise(NanSensitiveDoubleEq(), expected))
        << name_of(type);
  }

  std::vector<double> line(1024 + 4, -128);  // its square is 2^24 + 2^16, a tie of bf16
  line.push_back(1);
  EXPECT_THAT(product(codegen::from_text("m=1; n=1; k=1029; dtype=i8; out_dtype=bf16"), line, line),
              ElementsAre(0x1p24 + 0x1p17));
}

TEST_P(Outputs, FunctionsAreAccurateOverTheirWholeRange) {
  using Function = double (*)(double);
  const std::pair<const char*, Function> functions[] = {
      {"exp", [](double x) { return std::exp(x); }},
      {"tanh", [](double x) { return std::tanh(x); }},
      {"silu", [](double x) { return x / (1 + std::exp(-x)); }},
      {"gelu", [](double x) { return x * std::erfc(-x / std::sqrt(2.0)) / 2; }},
      {"gelu_tanh", [](double x) {
         return x * (1 + std::tanh(std::sqrt(2 / M_PI) * (x + 0.044715 * x * x * x))) / 2;
       }}};
  std::vector<double> values = {0x1p-30, -0x1p-12, 60, -60, -1000, -0x1p40};
  for (int i = -512; i <= 512; ++i) values.push_back(i / 64.0);
  for (const auto& [type, tolerance] : {std::pair{"f32", 4e-7}, {"f64", 2e-15}}) {
    for (const auto& [name, function] : functions) {
      const auto results =
          sums(std::string("dtype=") + type + "; epilogue=" + name + "(acc)", values);
      for (std::size_t i = 0; i < values.size(); ++i) {
        const double x = values[i], expected = function(x);
        const double scale =
            std::max(std::abs(expected), 1.0) * std::clamp(std::abs(x) / 2, 1.0, 30.0);
        ASSERT_NEAR(results[i], expected, tolerance * scale) << type << " " << name << " of " << x;
      }
    }
  }
}

INSTANTIATE_TEST_SUITE_P(, Outputs, testing::ValuesIn(devices({"sim:gfx942"})), name_of_device);

}  // namespace
}  // namespace ck_jit::test
