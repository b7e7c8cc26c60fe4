// What the main loops of large products are made of, counted in the real compiler's code.
#include "codegen/gemm/problem_text.hpp"
#include "codegen/gemm/tiled/geometry.hpp"
#include "codegen/gemm/tiled/tiled_loop.hpp"
#include "tests/kernels/loops.hpp"
#include "tools/commands/loop_figures.hpp"

namespace ck_jit::test {
namespace {

// Of the kernel that a large product gets, or with the tile given.
class LargeLoop : public ForTarget {
 protected:
  tools::LoopCount count(const std::string& fields, const char* tile = nullptr) {
    const GemmProblem problem = codegen::from_text("m=16384; n=14336; k=8192; " + fields);
    kernel = codegen::list_kernels(target, problem).front();
    if (tile != nullptr) kernel.tile = codegen::parse_tile(tile);
    const runtime::Binary binary = compiler.compile(target, kernel.source());
    EXPECT_EQ(binary.resources.front().spills, 0) << kernel.name();
    disassembly = compiler.disassemble(target, binary);
    return tools::count_main_loop(disassembly);
  }

  codegen::GemmKernel kernel;
  std::string disassembly;
};

using Gfx950 = LargeLoop;

TEST_P(Gfx950, CopiesStraightToLdsAllThroughTheStep) {
  for (const char* fields :
       {"dtype=bf16", "dtype=bf16; layout=rrr", "dtype=f8e4m3; a_scale=channel; b_scale=channel"}) {
    const tools::LoopCount loop = count(fields);
    SCOPED_TRACE(kernel.name());
    EXPECT_EQ(loop.lds_writes, 0);
    EXPECT_EQ(loop.barriers, 1);
    EXPECT_LE(loop.load_gap, loop.matrix / 3);
    EXPECT_GE(loop.least_flight, loop.matrix / 2);
  }
}

INSTANTIATE_TEST_SUITE_P(, Gfx950, testing::Values("gfx950"), name_of_device);

using BlockScales = LargeLoop;

TEST_P(BlockScales, KeepThePrefetchAndAreSpreadAmongTheProducts) {
  const bool ocp = target.hardware.isa == codegen::Isa::cdna4;
  const tools::LoopCount loop = count(std::string("a_scale=group:128; b_scale=block:128; dtype=") +
                                      (ocp ? "f8e4m3" : "f8e4m3fnuz"));
  SCOPED_TRACE(kernel.name());
  EXPECT_GE(loop.least_flight, loop.matrix / 2);
  EXPECT_LE(loop.load_gap, loop.matrix / 3);
  EXPECT_LE(loop.vector_run, 16);
}

TEST_P(BlockScales, AreLoadedOnceForEachBlockThatAWaveTouches) {
  const tools::LoopCount loop =
      count("dtype=i8; a_scale=group:128; b_scale=block:128", "tiled_128x224x128_w4x2_s2");
  const int of_tiles = 6, of_a = 2, of_b = 2;
  EXPECT_EQ(loop.loads, of_tiles + of_a + of_b);
}

INSTANTIATE_TEST_SUITE_P(, BlockScales, testing::Values("gfx942", "gfx950"), name_of_device);

using DirectA = LargeLoop;

TEST_P(DirectA, LeavesLdsAtMost16BytesForEachMatrixCycle) {
  const tools::LoopCount loop = count(
      "dtype=bf16", is_cdna(target.hardware.isa) ? "tiled_256x224x64_w4x1_s2_ring_direct_split"
                                                 : "tiled_256x128x32_w4x2_s2_ring_direct_split");
  SCOPED_TRACE(kernel.name());
  const codegen::Geometry geometry(target, kernel.signature, kernel.tile);
  const int access = 16 * target.hardware.wave_size;
  EXPECT_EQ(loop.lds_writes * 16 * geometry.shape.threads(),
            kernel.tile.n * geometry.shape.line_bytes());
  EXPECT_LE((loop.lds_reads + loop.lds_writes) * access,
            16 * loop.matrix * geometry.instruction.cycles);
  EXPECT_EQ(loop.barriers, 1);
}

INSTANTIATE_TEST_SUITE_P(, DirectA, testing::Values("gfx942", "gfx1201"), name_of_device);

using LongFragments = LargeLoop;

// count() fails on a spill.
TEST_P(LongFragments, AreNotReadSoFarAheadThatTheySpill) {
  const std::string scaled = "dtype=f8e4m3; a_scale=group:128; b_scale=block:128";
  EXPECT_EQ(count(scaled, "tiled_16x64x256_w1x4_s1_split").matrix, 16);
  EXPECT_EQ(count("dtype=bf16; layout=rrr", "tiled_96x64x128_w2x4_s1_split").matrix, 24);
}

INSTANTIATE_TEST_SUITE_P(, LongFragments, testing::Values("gfx1100"), name_of_device);

using SubnormalGuard = LargeLoop;

TEST_P(SubnormalGuard, MovesAccumulatorsOnlyToClearThem) {
  for (const char* fields : {"dtype=f16", "dtype=bf16; layout=rrr"}) {
    count(fields, "tiled_256x128x64_w2x2_s2_split");
    int moves = 0;
    for (std::size_t at = 0; (at = disassembly.find("v_accvgpr_mov", at)) != std::string::npos;
         ++at)
      ++moves;
    EXPECT_LE(moves, 128) << kernel.name();
  }
}

INSTANTIATE_TEST_SUITE_P(, SubnormalGuard, testing::Values("gfx90a"), name_of_device);

using TiledMenu = ForTarget;

// A launch may choose any tile of the menu, and the large ones are near the limit.
TEST_P(TiledMenu, HasNoLargeTileThatSpills) {
  if (runtime::environment("CK_JIT_TEST_ALL").empty()) GTEST_SKIP() << "slow; run tools/test --all";
  for (const std::string fields : {"dtype=bf16", "dtype=f16; layout=crr", "dtype=bf16; layout=rrr",
                                   "dtype=f8e4m3fnuz; a_scale=group:128; b_scale=block:128",
                                   "dtype=f8e4m3; a_scale=group:128; b_scale=block:128"}) {
    const GemmProblem problem = codegen::from_text("m=4096; n=6144; k=4096; " + fields);
    for (const codegen::GemmKernel& kernel : kernels_of(codegen::tiled_loop(), target, problem)) {
      const codegen::Geometry geometry(target, kernel.signature, kernel.tile);
      const int available = target.hardware.registers / geometry.waves_per_simd();
      if (!kernel.tile.splits ||
          5 * geometry.registers() <
              3 * std::min(available, is_cdna(target.hardware.isa) ? 512 : 256))
        continue;
      EXPECT_EQ(compiler.compile(target, kernel.source()).resources.front().spills, 0)
          << kernel.name() << " " << geometry.registers();
    }
  }
}

INSTANTIATE_TEST_SUITE_P(, TiledMenu,
                         testing::Values("gfx908", "gfx90a", "gfx942", "gfx950", "gfx1100",
                                         "gfx1201"),
                         name_of_device);

TEST(LoopCount, FollowsLoadsAroundTheLoop) {
  const tools::LoopCount loop = tools::count_main_loop(R"(
  000010  v_mfma_f32_16x16x16_f16 a[0:3], v[0:1], v[2:3], a[0:3]
  000018  s_waitcnt vmcnt(1)
  00001c  global_load_dwordx4 v[4:7], v8, s[0:1]
  000024  v_mfma_f32_16x16x16_f16 a[0:3], v[0:1], v[2:3], a[0:3]
  00002c  v_add_u32_e32 v8, s2, v8
  000030  v_add_u32_e32 v9, s2, v9
  000034  v_mfma_f32_16x16x16_f16 a[0:3], v[0:1], v[2:3], a[0:3]
  00003c  s_cbranch_scc1 65524  ; to 000010
)");
  EXPECT_EQ(loop.matrix, 3);
  EXPECT_EQ(loop.load_gap, 3);
  EXPECT_EQ(loop.least_flight, 6);
  EXPECT_EQ(loop.vector_run, 2);
}

}  // namespace
}  // namespace ck_jit::test
