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

}  // namespace
}  // namespace ck_jit::test
