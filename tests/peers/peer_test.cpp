// The AMD peers, against stand-ins for libraries that need a GPU.
#include "tools/bench/gemm/peer.hpp"

#include <dlfcn.h>
#include <gtest/gtest.h>

#include "codegen/gemm/problem_text.hpp"
#include "src/compiler/compiler.hpp"
#include "src/ops/gemm/trial.hpp"
#include "src/ops/operations.hpp"
#include "src/platform/sim/sim_platform.hpp"
#include "tools/bench/comparison.hpp"
#include "tools/bench/gemm/elementwise.hpp"

namespace ck_jit::tools {
namespace {

// Where a second kernel follows, the product is rounded before it.
constexpr double kRoundsTwice = 4096;

class Peers : public testing::Test {
 protected:
  void open(const std::string& name) {
    ASSERT_NE(dlopen((CK_JIT_FAKE_PEERS "/lib" + name + ".so").c_str(), RTLD_NOW), nullptr)
        << dlerror();
    peer_ = open_peer(*platform_, codegen::parse_target("sim:gfx942"), name);
  }

  /// How many of the peer's choices there are. Each must be right.
  std::size_t choices(const std::string& fields, double slack = 1) {
    check::GemmTrialOptions options;
    options.alpha = 2, options.null_c = true;
    check::GemmTrial trial(*platform_, codegen::from_text("m=5; n=8; k=7; " + fields), options);
    const std::vector<GemmLaunch> products = peer_->choices(trial.launched(), trial.args(), 8);
    for (const GemmLaunch& product : products) {
      trial.reset();
      product(trial.args(), nullptr);
      EXPECT_EQ(trial.check(0, slack).message, "") << fields;
    }
    return products.size();
  }

  void expect_plain_products(std::size_t count) {
    for (const std::string layout : {"rrr", "rcr", "crr", "ccr", "rrc", "rcc", "crc", "ccc"}) {
      EXPECT_EQ(choices("dtype=bf16; batch=2; lda=9; ldd=11; stride_b=0; layout=" + layout), count);
    }
    for (const std::string types : {"f64", "f32", "i8", "f16; out_dtype=f32"}) {
      EXPECT_EQ(choices("dtype=" + types), count);
    }
    EXPECT_EQ(choices("dtype=f16; groups=2"), 0);
  }

 private:
  std::unique_ptr<runtime::Platform> platform_ = runtime::make_sim_platform("sim:gfx942");
  std::unique_ptr<Peer> peer_;
};

TEST_F(Peers, RocblasRunsPlainProductsOnly) {
  open("rocblas");
  expect_plain_products(1);
  EXPECT_EQ(choices("dtype=f16; epilogue=acc + bias[n]"), 0);
  EXPECT_EQ(choices("dtype=f8e4m3"), 0);
}

TEST_F(Peers, HipblasltRunsScalesAndEpiloguesToo) {
  open("hipblaslt");
  expect_plain_products(2);
  EXPECT_EQ(choices("dtype=f16; epilogue=gelu_tanh(acc + b[n])"), 2);
  EXPECT_EQ(choices("dtype=f16; epilogue=gelu(acc + b[n]) + r[m,n]", kRoundsTwice), 2);
  EXPECT_EQ(choices("dtype=bf16; epilogue=silu(gate) * up", kRoundsTwice), 2);
  EXPECT_EQ(choices("dtype=f8e4m3fnuz; a_scale=tensor; b_scale=tensor"), 2);
  EXPECT_EQ(choices("dtype=f8e4m3; a_scale=channel; b_scale=channel"), 2);
}

TEST(Miopen, RunsPlainForwardConvolutions) {
  ASSERT_NE(dlopen(CK_JIT_FAKE_PEERS "/libMIOpen.so", RTLD_NOW), nullptr) << dlerror();
  const std::unique_ptr<runtime::Platform> platform = runtime::make_sim_platform("sim:gfx942");
  const std::unique_ptr<Comparison> comparison = compare_conv();
  const auto outcome = [&](const std::string& fields) {
    const codegen::ProblemPtr problem = ops::parse_problem(codegen::split_fields(
        "op=conv; batch=2; in_channels=4; out_channels=6; size=7x9; kernel=3x2; " + fields));
    check::Trial trial(*platform, ops::reference_of(*problem).usual(*problem));
    std::string remark;
    return comparison->choices(*problem, trial, remark).empty() ? remark : "right";
  };
  EXPECT_EQ(outcome("dtype=f32"), "right");
  EXPECT_EQ(
      outcome("dtype=f32; channels_last=true; groups=2; stride=2x1; dilation=1x2; padding=1x0"),
      "right");
  EXPECT_EQ(outcome("dtype=f32; epilogue=relu(acc)"), "");
  EXPECT_EQ(outcome("dtype=f32; padding=1; padding_after=0"), "");
  EXPECT_EQ(outcome("dtype=f16"), "MIOpen cannot describe a tensor (status 6)");
}

TEST(Elementwise, CompilesForBothVendors) {
  runtime::Compiler compiler;
  for (const char* name : {"gfx942", "gfx1100", "sm_90"}) {
    const codegen::Target target = codegen::parse_target(name);
    if (compiler.installation(target.toolchain()).files.empty())
      GTEST_SKIP() << "no compiler for " << name;
    const DType type = target.processor == "gfx1100" ? DType::f16 : DType::bf16;
    const codegen::Source source = elementwise_source(target, type, "math::gelu(x) + y");
    EXPECT_EQ(compiler.compile(target, source).resources.at(0).scratch_bytes, 0) << name;
  }
}

}  // namespace
}  // namespace ck_jit::tools
