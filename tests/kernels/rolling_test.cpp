// The rolling schedule with each of its feeds, on walks that are shorter and longer than its ring.
#include <fmt/format.h>

#include <algorithm>

#include "codegen/gemm/problem_text.hpp"
#include "codegen/gemm/tiled/geometry.hpp"
#include "codegen/gemm/tiled/menu.hpp"
#include "tests/kernels/rig.hpp"

namespace ck_jit::test {
namespace {

struct Case {
  const char* name;
  const char* device;
  const char* fields;
};

void PrintTo(const Case& kind, std::ostream* out) { *out << kind.name; }

// clang-format off
constexpr Case kCases[] = {
    {"copied", "sim:gfx950", "dtype=bf16"},
    {"copied_fp8", "sim:gfx950", "dtype=f8e4m3; a_scale=channel; b_scale=channel"},
    {"copied_f64", "sim:gfx950", "dtype=f64"},
    {"copied_block_scales", "sim:gfx950", "dtype=f8e4m3; a_scale=group:128; b_scale=block:128"},
    {"mxfp4", "sim:gfx950", "dtype=f4e2m1; a_scale=group:32:f8e8m0; b_scale=group:32:f8e8m0"},
    {"mxfp8", "sim:gfx950", "dtype=f8e5m2; b_dtype=f8e4m3; a_scale=group:32:f8e8m0; b_scale=block:32:f8e8m0"},
    {"mx_mixed", "sim:gfx950", "dtype=f8e4m3; b_dtype=f4e2m1; a_scale=group:32:f8e8m0; b_scale=group:32:f8e8m0; groups=3; epilogue=swiglu"},
    {"copied_gated_groups", "sim:gfx950", "dtype=f16; groups=3; epilogue=swiglu"},
    {"copied_transposed", "sim:gfx950", "dtype=bf16; layout=crr; fixed=mnk"},
    {"f64_transposed", "sim:gfx950", "dtype=f64; layout=crr"},
    {"a_copied", "sim:gfx950", "dtype=i8; layout=rrr"},
    {"b_copied", "sim:gfx950", "dtype=f16; layout=crr"},
    {"staged", "sim:gfx950", "dtype=f32; layout=crr"},
    {"block_scales", "sim:gfx942", "dtype=f8e4m3fnuz; a_scale=group:128; b_scale=block:128"},
    {"weight_scales", "sim:gfx942", "dtype=f16; b_dtype=u4; b_scale=group:128:f16:zeros"},
    {"direct", "sim:gfx942", "dtype=bf16"},
    {"direct_wmma", "sim:gfx1201", "dtype=f16; layout=rrr"},
};
// clang-format on

using Rolling = testing::TestWithParam<Case>;

TEST_P(Rolling, IsRightForAnyNumberOfTiles) {
  Rig rig(devices({GetParam().device}).front());
  const auto problem_of = [](std::int64_t k) {
    return codegen::from_text(fmt::format("m=104; n=264; k={}; {}", k, GetParam().fields));
  };
  const auto kernel_of = [&](const GemmProblem& problem, const codegen::Tile& tile) {
    return codegen::GemmKernel{rig.target(), codegen::GemmFamily(rig.target(), problem).signature(),
                               tile};
  };
  const codegen::Signature signature = kernel_of(problem_of(1024), {}).signature;
  std::vector<codegen::Tile> tiles;
  for (const codegen::Tile& tile : tiled_menu(rig.target(), signature, codegen::Menu::full)) {
    if (!tile.splits && codegen::Geometry(rig.target(), signature, tile).rolls())
      tiles.push_back(tile);
  }
  if (tiles.empty() && !rig.target().simulated) GTEST_SKIP() << "this GPU has no such tile";
  ASSERT_FALSE(tiles.empty());

  // Compiling is what takes the time, so each tile gets one length, and few tiles run by default.
  const bool all = !runtime::environment("CK_JIT_TEST_ALL").empty();
  const std::size_t count = all ? tiles.size() : rig.target().simulated ? 1 : 4;
  for (std::size_t i = 0; i < count; ++i) {
    codegen::Tile tile = tiles[(i * tiles.size() + tiles.size() / 2) / count];
    tile.splits = i % 3 == 1;
    constexpr int kHalfTiles[] = {13, 2, 4, 22, 5};
    const std::int64_t k = tile.k * kHalfTiles[i % std::size(kHalfTiles)] / 2;
    const GemmProblem problem =
        problem_of(codegen::round_up(k, signature.scales_along_k() ? 128 : 1));
    EXPECT_TRUE(rig.is_right(rig.load(kernel_of(problem, tile)), problem, {}));
  }
}

TEST(Stagger, EachColumnOfTilesStillTakesAllOfK) {
  for (const char* device : {"sim:gfx942", "sim:gfx950"}) {
    Rig rig(devices({device}).front());
    const GemmProblem problem = codegen::from_text("m=40; n=1400; k=1024; dtype=bf16");
    const codegen::Signature signature = codegen::GemmFamily(rig.target(), problem).signature();
    const auto menu = tiled_menu(rig.target(), signature, codegen::Menu::full);
    const auto tile = std::find_if(menu.begin(), menu.end(), [&](const codegen::Tile& x) {
      return !x.splits && codegen::Geometry(rig.target(), signature, x).rolls();
    });
    if (tile == menu.end() && !rig.target().simulated) GTEST_SKIP() << "this GPU has no such tile";
    ASSERT_NE(tile, menu.end());
    EXPECT_TRUE(rig.is_right(rig.load({rig.target(), signature, *tile}), problem, {}));
  }
}

TEST(Copies, TakeOnlyOperandsThatAreAlignedToFourBytes) {
  Rig rig("sim:gfx950");
  const GemmProblem problem = codegen::from_text("m=70; n=72; k=256; dtype=f16");
  const codegen::GemmFamily family(rig.target(), problem);
  const codegen::GemmKernel ring = {rig.target(), family.signature(),
                                    codegen::parse_tile("tiled_64x64x64_w2x2_s3_ring")};
  GemmProblem padded = problem;
  padded.b.ld = 258;
  EXPECT_TRUE(rig.is_right(rig.load(ring), padded, {}));

  const auto accepts = [&](std::uint64_t a, std::int64_t ldb) {
    codegen::GemmParams call{};
    call.m = 70, call.n = 72, call.k = 256, call.batch = call.outer_batch = 1;
    call.a.address = a, call.a.ld = 256, call.b.ld = ldb;
    return ring.accepts(call);
  };
  EXPECT_TRUE(accepts(4, 258));
  EXPECT_FALSE(accepts(2, 258));
  EXPECT_FALSE(accepts(4, 257));
}

INSTANTIATE_TEST_SUITE_P(, Rolling, testing::ValuesIn(kCases),
                         [](const auto& info) { return info.param.name; });

}  // namespace
}  // namespace ck_jit::test
