// The real compilers, and what the kernels that they give are made of.
#include <sstream>

#include "tests/rows/fixture.hpp"

namespace ck_jit::test {
namespace {

class RowsCompiled : public ForTarget {
 protected:
  void expect_no_spills(const codegen::Kernel& kernel) {
    for (const runtime::Resources& used : compiler.compile(target, kernel.source()).resources) {
      EXPECT_EQ(used.spills + used.scratch_bytes, 0) << kernel.name();
    }
  }

  codegen::Kernels kernels_of(const std::string& text) const {
    return codegen::list_kernels(target, *parse("m=64; " + text));
  }
};

// Each needs the most registers of its kind.
constexpr const char* kLargest[] = {
    "op=layer_norm; n=8192; dtype=bf16; weight=f32; bias=f32; backward=true",
    "op=rms_norm; n=16384; dtype=bf16; weight=bf16; residual=bf16; y_dtype=f8e4m3; quantize=row",
    "op=softmax; n=100000; dtype=f16; y_dtype=f8e4m3fnuz; quantize=128",
    "op=group_norm; n=4096; channels=320; groups=32; channels_last=true; dtype=f16; backward=true",
};

using EachCompiler = RowsCompiled;

TEST_P(EachCompiler, TheLargestKernelsDoNotSpill) {
  const bool all = GetParam() == "gfx942" || !runtime::environment("CK_JIT_TEST_ALL").empty();
  for (const char* text : kLargest) {
    expect_no_spills(*kernels_of(text).front());
    if (!all) break;
  }
}

TEST_P(EachCompiler, NoBucketSpills) {
  if (runtime::environment("CK_JIT_TEST_ALL").empty()) GTEST_SKIP() << "slow; run tools/test --all";
  for (const char* fields :
       {"op=softmax; dtype=f32", "op=layer_norm; dtype=f16; weight=f32; bias=f32",
        "op=rms_norm; dtype=bf16; weight=bf16; backward=true",
        "op=group_norm; dtype=f16; channels=320; groups=32"}) {
    for (const auto& kernel : kernels_of(std::string("n=2049..; ") + fields)) {
      expect_no_spills(*kernel);
    }
  }
}

INSTANTIATE_TEST_SUITE_P(, EachCompiler,
                         testing::Values("gfx906", "gfx942", "gfx1201", "gfx90c", "sm_90"),
                         name_of_device);

using Mi300Rows = RowsCompiled;

TEST_P(Mi300Rows, ARowIsReadOnceInSixteenBytePackets) {
  const auto kernel = kernels_of("op=layer_norm; n=4096; dtype=bf16").front();
  std::string code = compiler.disassemble(target, compiler.compile(target, kernel->source()));
  const auto count = [&](std::string_view word) {
    int found = 0;
    for (auto at = code.find(word); at != std::string::npos; at = code.find(word, at + 1)) ++found;
    return found;
  };
  int team = 0, packets = 0;
  ASSERT_EQ(std::sscanf(kernel->variant().c_str(), "%dx%d", &team, &packets), 2);  // NOLINT
  EXPECT_EQ(team * packets * 16, 4096 * 2);
  EXPECT_EQ(count("global_load_"), packets);
  EXPECT_EQ(count("global_load_dwordx4"), packets);
  EXPECT_EQ(count("global_store_dwordx4"), packets);

  // An odd length costs one more element for each thread.
  const auto ragged = kernels_of("op=layer_norm; n=4099; dtype=bf16").front();
  code = compiler.disassemble(target, compiler.compile(target, ragged->source()));
  EXPECT_EQ(count("global_load_"), packets + 1);
  EXPECT_EQ(count("global_load_dwordx4"), packets);
  EXPECT_EQ(count("global_store_dwordx4"), packets);
}

INSTANTIATE_TEST_SUITE_P(, Mi300Rows, testing::Values("gfx942"), name_of_device);

using RadeonRows = RowsCompiled;

// A lane that is off gives nothing to an exchange, and `sim` cannot see where a compiler puts one.
TEST_P(RadeonRows, LanesAreExchangedWhileAllAreOn) {
  const auto kernel = kernels_of("op=softmax; n=333; dtype=f16; log=true; backward=true").front();
  std::istringstream code(compiler.disassemble(target, compiler.compile(target, kernel->source())));
  bool masked = false;
  int exchanges = 0;
  for (std::string line; std::getline(code, line);) {
    if (line.find("s_and_saveexec") != std::string::npos) masked = true;
    if (line.find("s_or_b32 exec_lo") != std::string::npos) masked = false;
    if (line.find("v_permlanex16") == std::string::npos) continue;
    EXPECT_FALSE(masked) << line;
    ++exchanges;
  }
  EXPECT_GT(exchanges, 0);
}

INSTANTIATE_TEST_SUITE_P(, RadeonRows, testing::Values("gfx1100", "gfx1201"), name_of_device);

}  // namespace
}  // namespace ck_jit::test
