// Launches whose last tiles are sliced along k, and what the epilogue reads before its stores.
#include <algorithm>

#include "codegen/gemm/problem_text.hpp"
#include "codegen/gemm/tiled/geometry.hpp"
#include "tests/kernels/rig.hpp"

namespace ck_jit::test {
namespace {

using codegen::GemmKernel;

struct Case {
  const char* name;
  const char* device;
  const char* tile;  // a part of its text
  const char* problem;
};

void PrintTo(const Case& x, std::ostream* out) { *out << x.name; }

// clang-format off
constexpr Case kCases[] = {
    {"batch_and_c", "sim:gfx942", "tiled_128x96x64_w2x2_s2_split", "m=150; n=203; k=330; dtype=bf16; layout=crr; batch=3"},
    {"ring", "sim:gfx950", "_ring", "m=150; n=200; k=1352; dtype=f16; epilogue=acc + row[m] * column[n]"},
    {"scales_by_row", "sim:gfx942", "tiled_64x96", "m=131; n=200; k=1100; dtype=i8; layout=crr; a_scale=channel; b_scale=channel; epilogue=acc + shift[m]"},
    {"more_rows_than_fit", "sim:gfx1100", "tiled_64x64", "m=70; n=90; k=700; dtype=f32; epilogue=acc + a[m] + b[m] * c[m] + d[m] * e[m]"},
    {"gated_by_columns", "sim:gfx1201", "tiled_64x64", "m=70; n=77; k=1100; dtype=f16; layout=rcc; epilogue=silu(gate) * up * w[m]"},
};
// clang-format on

using LastRound = testing::TestWithParam<Case>;

TEST_P(LastRound, IsRightHoweverItIsSliced) {
  Rig rig(devices({GetParam().device}).front());
  const GemmProblem p = codegen::from_text(GetParam().problem);
  const std::vector<GemmKernel> all = codegen::GemmFamily(rig.target(), p).candidates(0);
  const auto kernel = std::find_if(all.begin(), all.end(), [](const GemmKernel& x) {
    return x.tile.splits && to_text(x.tile).find(GetParam().tile) != std::string::npos;
  });
  if (kernel == all.end() && !rig.target().simulated) GTEST_SKIP() << "this GPU has no such tile";
  ASSERT_NE(kernel, all.end());
  Loaded loaded = rig.load(*kernel);
  const std::int64_t tiles =
      codegen::Geometry(rig.target(), kernel->signature, kernel->tile).blocks(p.m, p.n) * p.batch;
  const std::int64_t steps = codegen::ceil_div(p.k, kernel->tile.k);
  ASSERT_GE(steps, 3);

  check::GemmTrialOptions options;
  for (const auto& [split_tiles, steps_each] :
       {std::pair<std::int64_t, std::int64_t>{1, 1}, {tiles / 2 + 1, steps - 1}, {tiles, 2}}) {
    loaded.schedule = {0, 1, split_tiles, codegen::ceil_div(steps, steps_each),
                       steps_each * kernel->tile.k};
    options.beta = kernel->signature.epilogue.gated ? 0 : 0.5 - options.beta;
    EXPECT_TRUE(rig.is_right(loaded, p, options)) << split_tiles << " of " << tiles;
  }
}

INSTANTIATE_TEST_SUITE_P(, LastRound, testing::ValuesIn(kCases),
                         [](const auto& info) { return info.param.name; });

}  // namespace
}  // namespace ck_jit::test
