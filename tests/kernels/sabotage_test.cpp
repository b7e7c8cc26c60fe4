// Breaks kernels on purpose, to show that sim and the check notice.
#include <csignal>
#include <regex>

#include "codegen/gemm/problem_text.hpp"
#include "tests/kernels/rig.hpp"

namespace ck_jit::test {
namespace {

struct Sabotage {
  const char* name;
  const char* device;
  const char* tile;
  const char* pattern;
  const char* replacement;
};

void PrintTo(const Sabotage& sabotage, std::ostream* out) { *out << sabotage.name; }

constexpr const char* kPlain = "tiled_64x64x64_w2x2_s1";
constexpr const char* kPipelined = "tiled_128x128x64_w2x2_s2";
constexpr const char* kRing = "tiled_64x64x64_w2x2_s2_ring";

// clang-format off
constexpr Sabotage kSabotages[] = {
    {"mfma_lanes", "sim:gfx942", kPlain, "Lanes::blocked, 64", "Lanes::interleaved, 64"},
    {"wmma_lanes", "sim:gfx1100", kPlain, "Lanes::interleaved, 32", "Lanes::blocked, 32"},
    {"swapped_operands", "sim:gfx90a", kPlain, R"(\(b, a, sums)", "(a, b, sums"},
    {"k_mask", "sim:gfx942", kPlain, R"(erase_repeats\(loads\[i\].*;)", ""},
    {"barrier_before_store", "sim:gfx942", kPlain, R"(sync_block\(\);(\s+a.store_lds))", "$1"},
    {"barrier_after_store", "sim:gfx1030", kPlain, R"(sync_block\(\);(\s+if \(next < last))", "$1"},
    {"barrier_before_refill", "sim:gfx942", kPipelined, R"(sync_block\(\);  // every wave)", "//"},
    {"barrier_after_refill", "sim:gfx942", kPipelined, R"(sync_block\(\);  // the next tile)", "//"},
    {"wait_for_copies", "sim:gfx950", kRing, R"(kOfA \* FeedA::kCopies)", "$& + 1"},
    {"barrier_of_the_ring", "sim:gfx950", kRing, R"(sync_block\(\);  // the ring)", "//"},
    {"barrier_in_output", "sim:gfx1100", kPlain, R"(sync_block\(\);(\s+for_each_index<0, Tile::kFragmentsM>))", "$1"},
};
// clang-format on

codegen::GemmKernel kernel_for(const Rig& rig, const GemmProblem& problem, const char* tile) {
  codegen::GemmKernel kernel = codegen::GemmFamily(rig.target(), problem).kernel(0);
  kernel.tile = codegen::parse_tile(tile);
  return kernel;
}

codegen::Source altered(codegen::Source source, const char* pattern, const char* replacement) {
  source.text = std::regex_replace(source.text, std::regex(pattern), replacement);
  return source;
}

using BrokenKernel = testing::TestWithParam<Sabotage>;

TEST_P(BrokenKernel, FailsWhereTheWholeOnePasses) {
  const Sabotage& sabotage = GetParam();
  Rig rig(sabotage.device);
  const GemmProblem problem = codegen::from_text("m=150; n=141; k=202; dtype=f16");
  const codegen::GemmKernel kernel = kernel_for(rig, problem, sabotage.tile);
  const codegen::Source broken = altered(kernel.source(), sabotage.pattern, sabotage.replacement);
  ASSERT_NE(broken.text, kernel.source().text);

  EXPECT_TRUE(rig.is_right(rig.load(kernel), problem, {}));
  EXPECT_FALSE(rig.is_right(rig.load(kernel, broken), problem, {}));
}

INSTANTIATE_TEST_SUITE_P(, BrokenKernel, testing::ValuesIn(kSabotages),
                         [](const auto& info) { return info.param.name; });

TEST(BrokenKernelDeathTest, AnAccessPastAnEdgeHitsTheGuardPage) {
  const std::pair<const char*, const char*> masks[] = {
      {R"(static_cast<u32>\(i\) < count)", "true"},                    // columns of D
      {"&& row < row_end\\}", "}"},                                    // rows of D
      {R"(back\(line\), extent - length\))", "back(line), extent)"}};  // rows of A
  Rig rig("sim:gfx942");
  const GemmProblem problem = codegen::from_text("m=50; n=41; k=203; dtype=f16");
  const codegen::GemmKernel kernel = kernel_for(rig, problem, kPlain);
  ASSERT_TRUE(rig.is_right(rig.load(kernel), problem, {}));
  for (const auto& [pattern, replacement] : masks) {
    const Loaded broken = rig.load(kernel, altered(kernel.source(), pattern, replacement));
    EXPECT_EXIT(rig.is_right(broken, problem, {}), testing::KilledBySignal(SIGSEGV), "") << pattern;
  }
}

}  // namespace
}  // namespace ck_jit::test
