// Problems as text, what is refused, and what a plan may count on. Nothing here is compiled.
#include <random>

#include "tests/codegen/rejects.hpp"
#include "tests/rows/fixture.hpp"

namespace ck_jit::test {
namespace {

const codegen::Target& mi300() {
  static const codegen::Target target = codegen::parse_target("gfx942");
  return target;
}

// Addresses that are far apart, and never read.
void* address(std::uintptr_t which) { return reinterpret_cast<void*>(which << 44); }  // NOLINT

void bind(const std::string& text, const RowArgs& args) {
  const codegen::ProblemPtr problem = parse(text);
  const codegen::FamilyPtr family = problem->family(mi300(), mi300().leading_card());
  const ck_jit_rows_args launch = detail::RowBinding::to_c(args);
  codegen::Call call;
  if (family->bind(*problem, &launch, call)) family->check_overlap(call);
}

TEST(RowProblem, TextComesBackAsItWasWritten) {
  for (const char* text :
       {"op=softmax; m=1..64; n=197 in 1..; dtype=f16; y_dtype=f32; log=true; backward=true",
        "op=quantize; m=8; n=512; dtype=bf16; y_dtype=i8",
        "op=layer_norm; m=8; n=512; dtype=bf16; y_dtype=f8e4m3; weight=f32; bias=bf16; "
        "residual=f32; quantize=128; epilogue=y * s[m]; operand_types=s:f32"}) {
    EXPECT_EQ(codegen::to_text(*parse(text)), text);
  }
}

TEST(RowProblem, FaultsAreNamed) {
  const std::pair<const char*, const char*> faults[] = {
      {"op=rms_norm; dtype=f16; bias=f16", "'bias' is not a field"},
      {"op=rms_norm; dtype=i8", "dtype is i8"},
      {"op=rms_norm; dtype=f32; y_dtype=f64", "no other type can be f64"},
      {"op=rms_norm; dtype=f16; quantize=row", "make it fp8, fp4 or i8"},
      {"op=quantize; dtype=f16; y_dtype=i8; quantize=96", "power of two"},
      {"op=softmax; dtype=f16; backward=true; epilogue=-y", "no epilogue"},
      {"op=softmax; dtype=f16; epilogue=y; operand_types=w:f32", "does not use"}};
  for (const auto& each : faults) {
    EXPECT_THAT([&] { parse(std::string("m=2; n=8; ") + each.first); }, rejects(each.second));
  }
  SoftmaxProblem typed = {2, 8, DType::f32};
  typed.weight = DType::f32;
  EXPECT_THAT([&] { softmax(typed, {}); }, rejects("softmax has no field 'weight'"));
}

TEST(RowProblem, BadLaunchesAreRefused) {
  const auto refuses = [](const std::function<void(RowArgs&)>& change, const char* message) {
    RowArgs args = {address(1), address(2)};
    change(args);
    EXPECT_THAT([&] { bind("op=rms_norm; m=4; n=8; dtype=f32", args); }, rejects(message));
  };
  refuses([](RowArgs& x) { x.y = nullptr; }, "y is null");
  refuses([](RowArgs& x) { x.weight = address(3); }, "this rms_norm has no weight");
  refuses([](RowArgs& x) { x.n = 9; }, "compiled in");
  refuses([](RowArgs& x) { x.ldy = 7; }, "leading dimension of y");
  refuses([](RowArgs& x) { x.ldx = INT64_MAX; }, "spans more than");
  refuses([](RowArgs& x) { x.eps = NAN; }, "eps");
  refuses([](RowArgs& x) { x.y = static_cast<float*>(address(1)) + 8; }, "y overlaps x");
  refuses([](RowArgs& x) { x.rstd = address(1); }, "rstd overlaps x");
}

TEST(RowProblem, AnyLaunchHasAListedKernelAndFitsThePlansWorkspace) {
  std::mt19937 random(1);  // NOLINT(bugprone-random-generator-seed): a failure must repeat
  const auto up_to = [&](int bits) {
    return 1 + static_cast<std::int64_t>(random() % (2U << random() % bits));
  };
  for (const char* fields : {"op=layer_norm; weight=f16; bias=f16", "op=rms_norm; weight=f16"}) {
    for (int i = 0; i < 100; ++i) {
      const codegen::Target target = codegen::parse_target(i % 2 == 0 ? "gfx942" : "sm_90");
      const std::int64_t most_m = up_to(18), most_n = up_to(20);
      const auto problem = parse(
          fmt::format("{}; dtype=f16; backward=true; m=1..{}; n=1..{}", fields, most_m, most_n));
      RowArgs args = {static_cast<char*>(address(1)) + 2 * (random() % 2), nullptr, address(2)};
      args.dy = address(3), args.dx = address(4), args.dweight = address(5), args.rstd = address(6);
      if (problem->operation().name != "rms_norm") args.mean = address(7);
      args.m = std::min(most_m, up_to(18)), args.n = std::min(most_n, up_to(20));

      codegen::Call call;
      call.card = target.leading_card();
      const codegen::FamilyPtr family = problem->family(target, call.card);
      const ck_jit_rows_args launch = detail::RowBinding::to_c(args);
      ASSERT_TRUE(family->bind(*problem, &launch, call));
      ASSERT_THAT(family->buckets(*problem), testing::Contains(call.bucket));
      const codegen::Kernels kernels = family->kernels(call.bucket);
      EXPECT_TRUE(kernels.back()->accepts(call));
      for (const codegen::KernelPtr& kernel : kernels) {
        EXPECT_LE(kernel->workspace_bytes(call),
                  family->workspace_bound(*problem, call.bucket, *kernel))
            << kernel->name() << " at " << args.m << " x " << args.n;
      }
    }
  }
}

}  // namespace
}  // namespace ck_jit::test
