// Every 4-bit weight, less its zero point or times its scale, read back through an identity.
#include <fmt/format.h>

#include <cmath>

#include "codegen/common/dtype.hpp"
#include "codegen/gemm/problem_text.hpp"
#include "tests/kernels/rig.hpp"

namespace ck_jit::test {
namespace {

using FourBitWeights = OnDevice;

TEST_P(FourBitWeights, AreExactOrErrNoMoreThanRounding) {
  const std::vector<double> zeros = {0, 1, 7, 8, 15, 16, -200, 7.5, 0.3, 8.03125, 15.9, -1.01};
  constexpr std::int64_t kCodes = 16, kDepth = 32;
  const auto n = static_cast<std::int64_t>(zeros.size());
  std::vector<double> a(kCodes * kDepth), codes(n * kDepth);
  for (std::int64_t i = 0; i < kCodes; ++i) a[i * kDepth + i] = 1;
  for (std::size_t i = 0; i < codes.size(); ++i) codes[i] = static_cast<double>(i % kCodes);

  for (const auto& [type, zero_type] :
       {std::pair{DType::f16, DType::f16}, {DType::bf16, DType::bf16}, {DType::f16, DType::f32}}) {
    if (rig.target().hardware.isa == codegen::Isa::hopper) GTEST_SKIP() << "Hopper has its own way";
    const GemmProblem p = codegen::from_text(fmt::format(
        "m={}; n={}; k={}; dtype={}; b_dtype=u4; out_dtype=f32; b_scale=group:32:{}:zeros", kCodes,
        n, kDepth, codegen::name_of(type), codegen::name_of(zero_type)));
    const Buffer x(rig.platform(), type, a), b(rig.platform(), DType::u4, codes);
    const Buffer scale(rig.platform(), zero_type, std::vector<double>(n, 1));
    const Buffer zero(rig.platform(), zero_type, zeros), d(rig.platform(), DType::f32, kCodes * n);
    GemmArgs args;
    args.a = x.data(), args.b = b.data(), args.d = d.data();
    args.b_scale = scale.data(), args.b_zero = zero.data();
    gemm(rig.context(), p, args);

    const std::vector<double> results = d.get(), stored = zero.get();
    for (std::int64_t i = 0; i < kCodes * n; ++i) {
      const std::int64_t code = i / n;
      const double weight = static_cast<double>(code) - stored[i % n];
      const double unit = type == DType::f16 ? 0x1p-11 : 0x1p-8;
      EXPECT_NEAR(results[i], weight,
                  codegen::round_to(type, weight) == weight ? 0 : unit * std::abs(weight))
          << codegen::to_text(p) << ": " << code << " - " << stored[i % n];
    }
  }
}

TEST_P(FourBitWeights, EveryFloatIsExactAtEveryScale) {
  constexpr std::int64_t kCodes = 16, kDepth = 256, kScales = 256;
  const std::vector<double> numbers = {0,    0.5,  1,  1.5,  2,  3,  4,  6,
                                       -0.0, -0.5, -1, -1.5, -2, -3, -4, -6};
  std::vector<double> a(kCodes * kDepth), weights(kScales * kDepth);
  for (std::int64_t i = 0; i < kCodes; ++i) a[i * kDepth + i] = 1;
  for (std::size_t i = 0; i < weights.size(); ++i) weights[i] = numbers[i % kCodes];

  for (const auto& [scale_type, size] : {std::pair{DType::f8e8m0, 32}, {DType::f8e4m3, 16}}) {
    // Column n has the scale of code n, but for the few whose weights lie outside f32's normal
    // range.
    std::vector<double> scales(kScales * kDepth / size);
    for (std::size_t i = 0; i < scales.size(); ++i) {
      const auto code = static_cast<std::uint8_t>(i * size / kDepth);
      const double scale = codegen::load_element(scale_type, &code, 0);
      scales[i] = scale != 0 && (std::abs(scale) < 0x1p-125 || scale > 0x1p125) ? 1 : scale;
    }
    for (const DType type : {DType::bf16, DType::f16, DType::f32}) {
      const GemmProblem p = codegen::from_text(fmt::format(
          "m={}; n={}; k={}; dtype={}; b_dtype=f4e2m1; out_dtype=f32; b_scale=group:{}:{}", kCodes,
          kScales, kDepth, codegen::name_of(type), size, codegen::name_of(scale_type)));
      const Buffer x(rig.platform(), type, a), b(rig.platform(), DType::f4e2m1, weights);
      const Buffer scale(rig.platform(), scale_type, scales),
          d(rig.platform(), DType::f32, kCodes * kScales);
      GemmArgs args;
      args.a = x.data(), args.b = b.data(), args.d = d.data(), args.b_scale = scale.data();
      gemm(rig.context(), p, args);

      const std::vector<double> results = d.get();
      for (std::int64_t i = 0; i < kCodes * kScales; ++i) {
        const double wanted = numbers[i / kScales] * scales[i % kScales * kDepth / size];
        ASSERT_TRUE(results[i] == wanted || (std::isnan(results[i]) && std::isnan(wanted)))
            << codegen::to_text(p) << ": " << results[i] << " is not " << wanted;
      }
    }
  }
}

INSTANTIATE_TEST_SUITE_P(, FourBitWeights, testing::ValuesIn(devices({"sim:gfx942"})),
                         name_of_device);

}  // namespace
}  // namespace ck_jit::test
