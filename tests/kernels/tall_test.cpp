// The loop for very many short rows: right on every lane layout, and chosen for them.
#include "codegen/gemm/tall/tall_loop.hpp"
#include "tests/kernels/loops.hpp"

namespace ck_jit::test {
namespace {

using codegen::from_text;
using codegen::GemmKernel;

using Tall = OnDevice;

TEST_P(Tall, IsRightAtEveryEdge) {
  std::size_t turn = 0;
  for (const char* fields : {
           "m=1103; n=24; k=72; dtype=bf16",
           "m=301; n=296; k=8; dtype=f16; layout=rrr; out_dtype=f32; batch=3",
           "m=77; n=40; k=64; dtype=f16; epilogue=relu(acc + b[n]) * x[m,n] + y[m]",
       }) {
    GemmProblem p = from_text(fields);
    // The loop has no guard for subnormals, so gfx90a takes it only if it may flush them.
    if (rig.target().hardware.isa == codegen::Isa::cdna2) p.math = Math::flush_denormals;
    const std::vector<GemmKernel> kernels = kernels_of(codegen::tall_loop(), rig.target(), p);
    if (kernels.empty() && !rig.target().simulated) GTEST_SKIP() << "this GPU has no such loop";
    ASSERT_FALSE(kernels.empty()) << fields;
    Loaded loaded = rig.load(kernels[turn++ % kernels.size()]);
    check::GemmTrialOptions options;
    EXPECT_TRUE(rig.is_right(loaded, p, options));

    // On a card this small, each wave takes several strips.
    loaded.kernel.tile.residents = 1;
    loaded.schedule = codegen::Schedule{0, 1};
    const int inputs = rig.target().is_nvidia() ? 0 : 1;
    options.alpha = -0.5, options.beta = 2, options.offsets = {inputs, inputs, 1, 1};
    EXPECT_TRUE(rig.is_right(loaded, p, options));
  }
}

INSTANTIATE_TEST_SUITE_P(
    , Tall, testing::ValuesIn(devices({"sim:gfx942", "sim:gfx950", "sim:gfx1100", "sim:gfx1201"})),
    name_of_device);

using TallCode = ForTarget;

TEST_P(TallCode, DoesNotSpill) {
  for (const char* fields : {"n=40; k=88", "n=128; k=128", "n=128; k=128; layout=rrr",
                             "n=3712; k=16", "n=104; k=40; epilogue=gelu(acc + b[n]) + x[m,n]"}) {
    const GemmProblem p = from_text(std::string("m=300000; dtype=bf16; ") + fields);
    for (const GemmKernel& kernel : kernels_of(codegen::tall_loop(), target, p)) {
      const runtime::Resources used = compiler.compile(target, kernel.source()).resources.at(0);
      EXPECT_EQ(used.spills + used.scratch_bytes, 0) << kernel.name();
    }
  }
}

INSTANTIATE_TEST_SUITE_P(, TallCode,
                         testing::Values("gfx908", "gfx942", "gfx950", "gfx1100", "gfx1201",
                                         "gfx1250", "sm_90"),
                         name_of_device);

TEST(TallProducts, TakeTheirLoopOnlyWhileMemoryIsTheLimit) {
  for (const char* name : {"gfx942", "gfx1100", "sm_80", "sm_90"}) {
    const auto loop_of = [&](const char* sizes) {
      const GemmProblem p = from_text(std::string("dtype=bf16; ") + sizes);
      return fastest_kernel(codegen::parse_target(name), p).tile.loop;
    };
    EXPECT_EQ(loop_of("m=300000; n=32; k=24"), &codegen::tall_loop()) << name;
    EXPECT_NE(loop_of("m=300000; n=512; k=128"), &codegen::tall_loop()) << name;
  }
}

}  // namespace
}  // namespace ck_jit::test
