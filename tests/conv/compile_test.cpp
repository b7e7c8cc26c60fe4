// What the real compilers make of convolutions.
#include <fmt/format.h>

#include "codegen/gemm/problem_text.hpp"
#include "codegen/gemm/shortlist.hpp"
#include "tests/conv/fixture.hpp"
#include "tools/commands/loop_figures.hpp"

namespace ck_jit::test {
namespace {

class ConvCompiled : public ForTarget {
 protected:
  tools::LoopCount count(const codegen::Source& source, const std::string& name) {
    const runtime::Binary binary = compiler.compile(target, source);
    EXPECT_EQ(binary.resources.front().spills + binary.resources.front().scratch_bytes, 0) << name;
    return tools::count_main_loop(compiler.disassemble(target, binary));
  }
};

using ThreeByThree = ConvCompiled;

TEST_P(ThreeByThree, HasAtMostHalfAgainTheOtherInstructionsOfTheSameGemm) {
  for (const bool is_last : {true, false}) {
    const auto kernel = kernel_for(
        target, fmt::format("dtype=bf16; batch=1; in_channels=512; out_channels=512; size=256x256; "
                            "kernel=3; padding=1; channels_last={}",
                            is_last));
    const std::string variant = kernel->variant();
    const std::string tile = variant.substr(0, variant.rfind('_', variant.rfind('_') - 1));
    const GemmProblem product =
        codegen::from_text(is_last ? "dtype=bf16; m=1..; n=512; k=4608"
                                   : "dtype=bf16; layout=rrr; m=512; n=1..; k=4608");
    codegen::GemmKernel gemm = codegen::list_kernels(target, product).front();
    gemm.tile = codegen::parse_tile(tile);

    const tools::LoopCount ours = count(kernel->source(), variant),
                           plain = count(gemm.source(), tile);
    std::cout << fmt::format("{}: {} matrix and {} other instructions; the GEMM has {} and {}\n",
                             variant, ours.matrix, ours.other, plain.matrix, plain.other);
    ASSERT_GT(ours.matrix, 0) << variant;
    EXPECT_LE(2 * ours.other * plain.matrix, 3 * plain.other * ours.matrix) << variant;
  }
}

INSTANTIATE_TEST_SUITE_P(, ThreeByThree, testing::Values("gfx942", "gfx950", "gfx1100", "gfx1201"),
                         name_of_device);

using Radeon = ConvCompiled;

TEST_P(Radeon, MultipliesCausalVideoInBf16ByTheMatrixInstruction) {
  const auto kernel =
      kernel_for(target,
                 "dtype=bf16; in_channels=128; out_channels=128; size=9x120x208; kernel=3; "
                 "padding=2x1x1; padding_after=0x1x1");
  EXPECT_GT(count(kernel->source(), kernel->name()).matrix, 0);
}

TEST_P(Radeon, GathersSingleElementsWithNoSpill) {
  for (const char* layer : {"in_channels=64; out_channels=40; size=3x9x21",
                            "in_channels=64; out_channels=40; size=19x21; stride=2",
                            "op=conv_input_grad; batch=8; in_channels=256; out_channels=256; "
                            "size=28x28"}) {
    const auto kernel = kernel_for(
        target, fmt::format("{}; dtype=bf16; kernel=3; padding=1; channels_last=false", layer));
    EXPECT_GT(count(kernel->source(), kernel->name()).matrix, 0);
  }
}

INSTANTIATE_TEST_SUITE_P(, Radeon, testing::Values("gfx1100", "gfx1201"), name_of_device);

using Depthwise = ConvCompiled;

TEST_P(Depthwise, KeepsLargeWindowsInRegisters) {
  for (const char* layer :
       {"groups=240; in_channels=240; out_channels=240; size=38x38; kernel=5; stride=2",
        "groups=512; in_channels=512; out_channels=512; size=24x24; kernel=7"}) {
    for (const char* layout : kLayouts) {
      const auto kernel =
          kernel_for(target, fmt::format("dtype=f16; batch=48; padding=2; {}{}", layer, layout));
      EXPECT_EQ(count(kernel->source(), kernel->name()).matrix, 0);
    }
  }
}

INSTANTIATE_TEST_SUITE_P(, Depthwise, testing::Values("gfx942", "gfx1201"), name_of_device);

using EveryPass = ConvCompiled;

TEST_P(EveryPass, CompilesWithNoCall) {
  for (const char* pass : kPasses) {
    for (const char* layout : kLayouts) {
      for (const char* groups : {"1", "64"}) {
        if (!runs_all() && (layout == kLayouts[0]) != (groups[1] == 0)) continue;
        const auto kernel = kernel_for(
            target,
            fmt::format("{}dtype=f16; batch=8; in_channels=64; out_channels=64; size=56x56; "
                        "kernel=3; padding=1; groups={}{}",
                        pass, groups, layout));
        const runtime::Binary binary = compiler.compile(target, kernel->source());
        ASSERT_FALSE(binary.code.empty());
        // A function that was not inlined makes every address differ among the lanes.
        if (target.is_nvidia()) continue;
        EXPECT_EQ(compiler.disassemble(target, binary).find("s_swappc"), std::string::npos)
            << kernel->name();
      }
    }
  }
}

INSTANTIATE_TEST_SUITE_P(, EveryPass, testing::Values("gfx906", "gfx942", "gfx1201", "sm_90"),
                         name_of_device);

}  // namespace
}  // namespace ck_jit::test
