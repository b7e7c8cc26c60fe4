// Lane exchange, reductions and atomics, and the joining of templates.
#include <gmock/gmock.h>

#include <algorithm>
#include <cmath>
#include <numeric>

#include "codegen/common/embedded.hpp"
#include "tests/kernels/device_program.hpp"

namespace ck_jit::test {
namespace {

using testing::HasSubstr;

constexpr int kThreads = 512, kBlocks = 7, kResults = 20;

// Each thread leaves kResults floats.
constexpr std::string_view kExercise = R"(
CK_DEVICE void run(const Buffers& p) {
  CK_LDS(lds, 16 * sizeof(double));
  const u32 t = thread_index();
  const float x = load<float>(p[0] + 4 * t);
  const float results[] = {
      shuffle_xor<1>(x), shuffle_xor<2>(x), shuffle_xor<4>(x), shuffle_xor<7>(x), shuffle_xor<8>(x),
      shuffle_xor<15>(x), shuffle_xor<16>(x), shuffle_xor<kWaveSize / 2>(x),
      shuffle(x, t * 5 % kWaveSize), broadcast(x, 3), wave_any(t == 77) ? 1.0F : 0.0F,
      wave_reduce<Max, 8>(x), wave_reduce<Add, 4, 8>(x), wave_reduce<Add>(x),
      block_reduce<Add, 128>(x, lds), float(block_reduce<Add, 512>(double(x), lds)),
      block_reduce<Max, 512>(x, lds), fast_rsqrt(x * 0x1p-140F), fast_log2(x), square_root(x)};
  for (u32 i = 0; i < 20; ++i) store(p[1] + 4 * (t * 20 + i), results[i]);

  if (t == 0) store(p[2] + 4 * (2 + block_x()), atomic_add(p[2], 1));
  fence_device();
  atomic_max(p[2] + 4, larger(atomic_load<u32>(p[2] + 4), t + block_x()));
  atomic_add(p[3], 0.5F);
})";

codegen::Source exercise(const codegen::Target& target) {
  return program(target, kThreads, {"tile/reduce.hpp"}, kExercise);
}

using Primitives = OnDevice;

TEST_P(Primitives, GiveWhatTheHostComputes) {
  std::vector<double> x(kThreads);
  for (int t = 0; t < kThreads; ++t) x[t] = t * 37 % 521 + 1;
  const Buffer input(rig.platform(), DType::f32, x);
  const Buffer output(rig.platform(), DType::f32, std::int64_t{kThreads} * kResults);
  const Buffer counters(rig.platform(), DType::i32, std::vector<double>(2 + kBlocks));
  const Buffer total(rig.platform(), DType::f32, std::vector<double>(1));
  run(rig, exercise(rig.target()), kBlocks, kThreads,
      {input.data(), output.data(), counters.data(), total.data()});

  const int wave = codegen::exchanging_lanes(rig.target().hardware);
  const std::vector<double> results = output.get();
  for (int t = 0; t < kThreads; ++t) {
    const auto over = [&](int count, int stride, bool adds) {
      const int first = t / (count * stride) * count * stride + t % stride;
      double result = 0;
      for (int i = first; i < first + count * stride; i += stride)
        result = adds ? result + x[i] : std::max(result, x[i]);
      return result;
    };
    std::vector<double> expected;
    for (const int mask : {1, 2, 4, 7, 8, 15, 16, wave / 2}) expected.push_back(x[t ^ mask]);
    const int first = t / wave * wave;
    expected.insert(expected.end(),
                    {x[first + t * 5 % wave], x[first + 3], t / wave == 77 / wave ? 1.0 : 0.0,
                     over(8, 1, false), over(4, 8, true), over(wave, 1, true), over(128, 1, true),
                     over(512, 1, true), over(512, 1, false), 0x1p70 / std::sqrt(x[t]),
                     std::log2(x[t]), std::sqrt(x[t])});
    for (int i = 0; i < kResults; ++i) {
      ASSERT_NEAR(results[t * kResults + i], expected[i], 1e-6 * std::max(expected[i], 1.0))
          << "thread " << t << ", result " << i;
    }
  }

  EXPECT_THAT(counters.get(0, 2), testing::ElementsAre(kBlocks, kThreads + kBlocks - 2));
  EXPECT_EQ(total.get()[0], kThreads * kBlocks / 2.0);
  std::vector<double> in_order(kBlocks);
  std::iota(in_order.begin(), in_order.end(), 0);
  const std::vector<double> tickets = counters.get(2, kBlocks);
  EXPECT_THAT(tickets, testing::UnorderedElementsAreArray(in_order));
  if (rig.target().simulated) {
    EXPECT_NE(tickets, in_order);
  }
}

INSTANTIATE_TEST_SUITE_P(, Primitives,
                         testing::ValuesIn(devices({"sim:gfx942", "sim:gfx1100", "sim:gfx936"})),
                         name_of_device);

using PrimitivesCompile = ForTarget;

TEST_P(PrimitivesCompile, WithNoScratch) {
  EXPECT_EQ(compiler.compile(target, exercise(target)).resources.at(0).scratch_bytes, 0);
}

INSTANTIATE_TEST_SUITE_P(, PrimitivesCompile,
                         testing::Values("gfx803", "gfx90c", "gfx942", "gfx1030", "gfx1100",
                                         "gfx1201", "sm_75", "sm_90"),
                         name_of_device);

std::string error_of(std::string_view code) {
  const codegen::Target target = codegen::parse_target("sim:gfx950");
  try {
    runtime::Compiler().compile(target, program(target, 64, {"tile/packed.hpp"}, code));
  } catch (const Error& error) {
    return error.what();
  }
  return "";
}

TEST(Templates, AnErrorNamesItsFileAndLine) {
  const std::string_view text = codegen::template_text("arch/primitives.hpp");
  const std::string_view before = text.substr(0, text.find("static_assert(0 < Mask"));
  const auto line = std::count(before.begin(), before.end(), '\n') + 1;
  EXPECT_THAT(error_of("void run(const Buffers&) { shuffle_xor<64>(1); }"),
              HasSubstr("templates/arch/primitives.hpp:" + std::to_string(line) + ":"));
}

TEST(Templates, AnUnknownTypeDoesNotCompile) {
  EXPECT_THAT(error_of("void run(const Buffers&) { round_to<Type(99)>(1.0F); }"),
              HasSubstr("templates/tile/types.hpp"));
  EXPECT_THAT(error_of("void run(const Buffers&) { round_to<Type::u4>(1.0F); }"),
              HasSubstr("no conversion for this type"));
}

TEST(Templates, SimRefusesFormatsThatItDoesNotModel) {
  const auto with = [](const std::string& arguments) {
    return error_of(
        "void run(const Buffers&) { Vector<i32, 8> x; Vector<float, 4> c;"
        "__builtin_amdgcn_mfma_scale_f32_16x16x128_f8f6f4(x, x, c, " +
        arguments + "); }");
  };
  EXPECT_THAT(with("2, 0, 0, 127, 0, 127"), HasSubstr("does not model fp6"));
  EXPECT_THAT(with("4, 3, 0, 127, 0, 128"), HasSubstr("does not model fp6"));
}

}  // namespace
}  // namespace ck_jit::test
