// The loop for tiny matrices: right in every layout, and chosen for batches of them.
#include "codegen/gemm/tiny/tiny_loop.hpp"
#include "tests/kernels/loops.hpp"

namespace ck_jit::test {
namespace {

using codegen::from_text;
using codegen::GemmKernel;

using Tiny = OnDevice;

TEST_P(Tiny, IsRightInEveryLayoutAndAlignment) {
  std::size_t turn = 0;
  for (const char* fields : {
           "m=3; n=1; k=3; dtype=f32; batch=301",
           "m=5 in 1..; n=6 in 1..; k=7 in 0..; dtype=f64; layout=crc; batch=7; outer_batch=9",
           "m=8; n=8; k=16; dtype=bf16; layout=rrr; batch=33; pointer_arrays=true",
           "m=8; n=3; k=9; dtype=f16; layout=ccr; batch=5; epilogue=relu(acc + b[n]) * x[m,n]",
           "m=1030; n=4; k=8; dtype=i8; a_scale=channel; b_scale=channel; batch=2; stride_b=0",
       }) {
    const GemmProblem p = from_text(fields);
    const std::vector<GemmKernel> kernels = kernels_of(codegen::tiny_loop(), rig.target(), p);
    ASSERT_FALSE(kernels.empty()) << fields;
    const Loaded loaded = rig.load(kernels[turn++ / 2 % kernels.size()]);
    check::GemmTrialOptions options;
    EXPECT_TRUE(rig.is_right(loaded, p, options));
    options.beta = 2, options.offsets = {1, 1, 1, 1};
    EXPECT_TRUE(rig.is_right(loaded, p, options));
    options.alpha = 0;
    EXPECT_TRUE(rig.is_right(loaded, p, options));
  }
}

INSTANTIATE_TEST_SUITE_P(, Tiny, testing::ValuesIn(devices({"sim:gfx942"})), name_of_device);

TEST(TinyBatches, AreNotGivenATileEach) {
  for (const char* name : {"gfx906", "gfx942", "gfx1201", "sm_80", "sm_90"}) {
    const GemmProblem p = from_text("m=3; n=1; k=3; dtype=f32; batch=4000000");
    const codegen::Target target = codegen::parse_target(name);
    const codegen::GemmFamily family(target, p);
    const std::vector<GemmKernel> all = family.candidates(family.buckets(p).front());
    const auto seconds = [&](const GemmKernel& kernel) {
      return kernel.seconds({3, 1, 3}, p.batch, target.hardware.compute_units);
    };
    const GemmKernel& best =
        *std::min_element(all.begin(), all.end(),
                          [&](const auto& x, const auto& y) { return seconds(x) < seconds(y); });
    EXPECT_EQ(best.tile.loop, &codegen::tiny_loop()) << name;
  }
}

}  // namespace
}  // namespace ck_jit::test
