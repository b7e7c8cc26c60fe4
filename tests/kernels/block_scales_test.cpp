// Scales for blocks of B's columns, on tiles whose waves start anywhere within a block.
#include <fmt/format.h>

#include <set>

#include "codegen/gemm/problem_text.hpp"
#include "codegen/gemm/tiled/geometry.hpp"
#include "codegen/gemm/tiled/menu.hpp"
#include "tests/kernels/rig.hpp"

namespace ck_jit::test {
namespace {

TEST(WavesColumns, TouchTheBlocksThatAreCounted) {
  for (int columns = 16; columns <= 320; columns += 16) {
    for (const int size : {32, 64, 128, 256, 384}) {
      int most = 0;
      for (int first = 0; first < columns * size; first += columns)
        most = std::max(most, (first + columns - 1) / size - first / size + 1);
      device::TiledShape shape{};
      shape.n = 2 * columns, shape.waves_n = 2;
      EXPECT_EQ(shape.blocks_touched(size), most) << columns << " columns in blocks of " << size;
    }
  }
}

using BlocksOfColumns = OnDevice;

TEST_P(BlocksOfColumns, ScaleTheirOwnWhereAWaveTouchesSeveral) {
  const bool all = !runtime::environment("CK_JIT_TEST_ALL").empty();
  int runs = 0;
  // A B that lies along n has its last vector moved back.
  for (const auto& [size, layout] : {std::pair(128, "rcr"), {32, "rrr"}, {384, "rrr"}}) {
    const GemmProblem problem = codegen::from_text(fmt::format(
        "m=20; n=905; k={0}; dtype=i8; layout={2}; a_scale=group:{1}; b_scale=block:{1}",
        size + 128, size, layout));
    const codegen::Signature signature = codegen::GemmFamily(rig.target(), problem).signature();
    // Compiling is what takes the time, so few run by default.
    std::set<std::tuple<int, int, bool>> kinds;
    for (const codegen::Tile& tile : tiled_menu(rig.target(), signature, codegen::Menu::full)) {
      const int columns = tile.n / tile.waves_n;
      const bool rolls = codegen::Geometry(rig.target(), signature, tile).rolls();
      const int kind = all ? columns : static_cast<int>(columns % size == 0);
      if (size % columns == 0 || !kinds.emplace(kind, all ? tile.stages : 0, rolls).second)
        continue;
      EXPECT_TRUE(rig.is_right(rig.load({rig.target(), signature, tile}), problem, {}));
      ++runs;
    }
  }
  EXPECT_GT(runs, 0);
}

INSTANTIATE_TEST_SUITE_P(, BlocksOfColumns,
                         testing::ValuesIn(devices({"sim:gfx942", "sim:gfx950", "sim:gfx1030",
                                                    "sim:gfx1100"})),
                         name_of_device);

}  // namespace
}  // namespace ck_jit::test
