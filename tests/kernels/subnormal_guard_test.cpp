// gfx90a's f32 steps between 16-bit ones, with the sums in either file of registers.
#include <cstdint>

#include "codegen/gemm/problem_text.hpp"
#include "tests/kernels/rig.hpp"

namespace ck_jit::test {
namespace {

constexpr std::int64_t kM = 150, kN = 140, kK = 192;

// Lines of small integers, times `middle` in the middle third of k and `ends` elsewhere.
std::vector<double> lines(std::int64_t count, double ends, double middle) {
  std::vector<double> values(count * kK);
  for (std::int64_t i = 0; i < count * kK; ++i)
    values[i] = static_cast<double>(i * i % 251 % 7 - 3) * (i % kK * 3 / kK == 1 ? middle : ends);
  return values;
}

std::vector<double> product(const std::vector<double>& a, const std::vector<double>& b) {
  std::vector<double> d(kM * kN);
  for (std::int64_t i = 0; i < kM * kN; ++i)
    for (std::int64_t k = 0; k < kK; ++k) d[i] += a[i / kN * kK + k] * b[i % kN * kK + k];
  return d;
}

class GuardedSteps : public OnDevice {
 protected:
  // The middle of A is subnormal and the middle of B is 64 or more, so f16 and bf16 both take the
  // f32 instruction there. Every sum is exact.
  void expect_exact(const std::string& type, double least, double b_unit, const char* tile) {
    GemmProblem p = codegen::from_text("m=1; n=1; k=1; out_dtype=f32; dtype=" + type);
    p.m = kM, p.n = kN, p.k = kK;
    const codegen::GemmFamily family(rig.target(), p);
    const Loaded loaded = rig.load({rig.target(), family.signature(), codegen::parse_tile(tile)});

    const auto a_values = lines(kM, 1024 * least, least), b_values = lines(kN, b_unit, 64 * b_unit);
    const Buffer a(rig.platform(), p.a.dtype, a_values), b(rig.platform(), p.b.dtype, b_values);
    const Buffer d(rig.platform(), p.d.dtype, kM * kN);
    GemmArgs args;
    args.a = a.data(), args.b = b.data(), args.d = d.data();
    codegen::GemmParams call{};
    ASSERT_TRUE(family.bind(p, detail::to_c(args), call) && loaded.kernel.accepts(call));
    rig.launch(loaded, call);
    EXPECT_EQ(d.get(), product(a_values, b_values)) << loaded.kernel.name();
  }
};

TEST_P(GuardedSteps, AddToTheSumsOfTheOthers) {
  if (rig.target().hardware.isa != codegen::Isa::cdna2) GTEST_SKIP() << "only gfx90a has the guard";
  for (const char* tile : {"tiled_256x128x64_w2x2_s2", "tiled_64x64x64_w2x2_s2"}) {
    expect_exact("f16", 0x1p-24, 1, tile);
    expect_exact("bf16", 0x1p-133, 0x1p100, tile);
  }
}

INSTANTIATE_TEST_SUITE_P(, GuardedSteps, testing::ValuesIn(devices({"sim:gfx90a"})),
                         name_of_device);

}  // namespace
}  // namespace ck_jit::test
