// The real hipRTC on every instruction set and type, and what the kernels that it gives are made
// of.
#include "codegen/gemm/operation.hpp"
#include "codegen/gemm/problem_text.hpp"
#include "tests/kernels/rig.hpp"
#include "tools/commands/loop_figures.hpp"

namespace ck_jit::test {
namespace {

using codegen::from_text;

class Compiled : public ForTarget {
 protected:
  codegen::GemmKernel chosen(const std::string& problem) const {
    return codegen::list_kernels(target, from_text(problem)).front();
  }

  testing::AssertionResult stays_in_registers(const codegen::GemmKernel& kernel) {
    for (const runtime::Resources& used : compiler.compile(target, kernel.source()).resources) {
      if (used.spills != 0 || used.scratch_bytes != 0 || used.vector_registers == 0) {
        return testing::AssertionFailure()
               << kernel.name() << " has " << used.spills << " spills and " << used.scratch_bytes
               << " bytes of scratch";
      }
    }
    return testing::AssertionSuccess();
  }

  void compile_every_type() {
    int turn = 0;
    for (const std::string type :
         {"f64", "f32", "f16", "bf16", "i8", "f8e4m3", "f8e5m2", "f8e4m3fnuz", "f8e5m2fnuz"}) {
      const char* shapes[] = {"m=200; n=1000; k=520; layout=rcr", "m=8; n=1024; k=4096; layout=rcr",
                              "m=200; n=1001; k=512; layout=crr"};
      EXPECT_TRUE(stays_in_registers(chosen(shapes[turn++ % 3] + ("; dtype=" + type))));
    }
  }
};

using EachFamily = Compiled;

TEST_P(EachFamily, CompilesEveryType) { compile_every_type(); }

TEST_P(EachFamily, CompilesTheGenericKernel) {
  EXPECT_TRUE(stays_in_registers(
      codegen::list_kernels(target, from_text("m=1; n=1; k=1; dtype=bf16")).back()));
}

// Here LLVM 19 works out the step between two groups' scales in vector registers, on RDNA 3.
TEST_P(EachFamily, CompilesSeveralGroupsOfScalesInATile) {
  const GemmProblem problem =
      from_text("m=1; n=1; k=64; dtype=bf16; b_dtype=u4; b_scale=group:32:bf16");
  EXPECT_NO_THROW(compiler.compile(target, codegen::list_kernels(target, problem).back().source()));
}

INSTANTIATE_TEST_SUITE_P(, EachFamily, testing::ValuesIn(families()), name_of_device);

using EachTarget = Compiled;

TEST_P(EachTarget, CompilesALargeProductWithoutSpills) {
  EXPECT_TRUE(stays_in_registers(chosen("m=4096; n=4096; k=4096; dtype=f16")));
}

TEST_P(EachTarget, CompilesEveryType) {
  if (runtime::environment("CK_JIT_TEST_ALL").empty()) GTEST_SKIP() << "slow; run tools/test --all";
  compile_every_type();
}

std::vector<std::string> all_targets() {
  const std::vector<std::string_view> known = codegen::known_amd_processors();
  std::vector<std::string> targets(known.begin(), known.end());
  // gfx90c is not in our table, and so has the portable kernel.
  targets.insert(targets.end(), {"gfx90c", "gfx90a:sramecc+:xnack-", "gfx942:xnack+"});
  return targets;
}

INSTANTIATE_TEST_SUITE_P(, EachTarget, testing::ValuesIn(all_targets()), name_of_device);

using Mi300 = Compiled;

TEST_P(Mi300, TheMainLoopHasFewInstructionsBesideItsProducts) {
  const std::pair<const char*, double> limits[] = {{"dtype=f16; layout=rcr", 70},
                                                   {"dtype=bf16; layout=rcr", 70},
                                                   {"dtype=bf16; layout=rrr", 100},
                                                   {"dtype=f16; layout=crr", 100},
                                                   {"dtype=bf16; layout=ccr", 100}};
  for (const auto& [fields, limit] : limits) {
    const codegen::GemmKernel kernel = chosen("m=4096; n=4096; k=4096; " + std::string(fields));
    const runtime::Binary binary = compiler.compile(target, kernel.source());
    const tools::LoopCount count = tools::count_main_loop(compiler.disassemble(target, binary));
    const codegen::Tile& t = kernel.tile;
    ASSERT_NEAR(count.mflop, 2e-6 * t.m * t.n * t.k / (t.waves_m * t.waves_n), 1e-6)
        << kernel.name();
    EXPECT_LE(count.other / count.mflop, limit) << kernel.name();
  }
}

TEST_P(Mi300, SplittingKeepsTheSumsInTheAccumulators) {
  codegen::GemmKernel kernel = chosen("m=4096; n=4096; k=4096; dtype=bf16");
  kernel.tile = codegen::parse_tile("tiled_224x256x64_w2x2_s2_split");
  EXPECT_TRUE(stays_in_registers(kernel));
}

TEST_P(Mi300, FusedAndQuantisedKernelsDoNotSpill) {
  for (const std::string fields :
       {"dtype=bf16; epilogue=gelu(acc + bias[n]) + residual[m,n]", "dtype=bf16; epilogue=swiglu",
        "dtype=f8e4m3fnuz; a_scale=channel; b_scale=channel",
        "dtype=f8e4m3fnuz; a_scale=group:128; b_scale=block:128",
        "dtype=bf16; b_dtype=u4; b_scale=group:128:bf16:zeros", "dtype=bf16; groups=8"}) {
    EXPECT_TRUE(stays_in_registers(chosen("m=4096; n=7168; k=2048; " + fields)));
    EXPECT_TRUE(stays_in_registers(chosen("m=16; n=7168; k=2048; " + fields)));
  }
}

INSTANTIATE_TEST_SUITE_P(, Mi300, testing::Values("gfx942"), name_of_device);

using Traffic = testing::TestWithParam<std::string>;

TEST_P(Traffic, LinearLayersHaveNoBankConflictsAndUseTheirCacheLines) {
  runtime::Compiler compiler;
  for (const char* text :
       {"m=2048; n=4096; k=512; dtype=bf16", "m=128; n=4096; k=2048; dtype=f16"}) {
    const codegen::ProblemPtr problem = codegen::make_gemm(from_text(text));
    const codegen::Target target = codegen::parse_target(GetParam());
    const codegen::KernelPtr kernel = codegen::list_kernels(target, *problem).front();
    const runtime::sim::Traffic traffic =
        tools::simulate_traffic(*kernel, *problem, target.leading_card(), compiler);
    ASSERT_GT(traffic.lds_cycles, 0);
    EXPECT_EQ(traffic.lds_conflict_cycles, 0) << kernel->name();
    // A direct A takes each line in several loads, which are counted apart.
    if (kernel->name().find("_direct") != std::string::npos) continue;
    EXPECT_GE(traffic.used_bytes * 10, traffic.fetched_bytes * 9) << kernel->name();
  }
}

INSTANTIATE_TEST_SUITE_P(, Traffic,
                         testing::Values("gfx942", "gfx950", "gfx1030", "gfx1100", "gfx1201"),
                         name_of_device);

TEST(TrafficModel, SeesConflictsAndWastedLines) {
  using device::sim::Access;
  std::vector<std::vector<runtime::sim::Touch>> lanes(64);
  for (std::uintptr_t lane = 0; lane < 64; ++lane) {
    lanes[lane] = {{Access::lds_read, lane * 128, 16}, {Access::operand_read, lane * 4096, 16}};
  }
  runtime::sim::Traffic traffic;
  runtime::sim::count_traffic(codegen::Isa::cdna3, lanes.data(), 64, traffic);
  EXPECT_EQ(traffic.lds_cycles, 64);
  EXPECT_EQ(traffic.lds_conflict_cycles, 56);
  EXPECT_EQ(traffic.used_bytes * 8, traffic.fetched_bytes);
}

}  // namespace
}  // namespace ck_jit::test
