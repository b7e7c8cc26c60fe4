#include "codegen/gemm/family.hpp"
#include "codegen/gemm/problem_text.hpp"
#include "tests/codegen/rejects.hpp"

namespace ck_jit::codegen {
namespace {

using test::rejects;

class Arguments : public testing::Test {
 protected:
  Arguments() { args.a = args.b = args.d = memory; }

  GemmParams bind(const std::string& text) const {
    const GemmProblem problem = from_text(text);
    GemmParams call{};
    GemmFamily(parse_target("gfx942"), problem).bind(problem, detail::to_c(args), call);
    return call;
  }

  void expect_refusal(const std::string& text, const std::string& words) const {
    EXPECT_THAT([&] { bind(text); }, rejects(words));
  }

  alignas(16) char memory[16] = {};
  GemmArgs args;
  const std::string plain = "m=4; n=6; k=256; dtype=f16";
};

TEST_F(Arguments, PointersAreNeededOnlyWhereTheyAreRead) {
  args.a = nullptr;
  expect_refusal(plain, "A is null");
  args.alpha = 0;
  EXPECT_EQ(bind(plain).k, 0U);
  args.beta = 1;
  expect_refusal(plain, "C is null");
  args.c = memory + 1;
  expect_refusal(plain, "no multiple of its elements' 2 bytes");
}

TEST_F(Arguments, SizesStayWithinWhatTheProblemAllows) {
  args.m = 100;
  EXPECT_EQ(bind(plain).m, 100U);
  expect_refusal(plain + "; fixed=m", "mark m dynamic");
  expect_refusal("m=1..64; n=6; k=8; dtype=f16", "outside the problem's range 1..64");
  args.m = -1;
  expect_refusal(plain, "m is -1");
  args.m = max_size;
  args.lda = std::int64_t{1} << 39;
  expect_refusal(plain, "A spans more than");
}

TEST_F(Arguments, AColumnMajorOutputIsTransposed) {
  const GemmParams call = bind(plain + "; layout=rcc; lda=300");
  EXPECT_EQ(call.m, 6U);
  EXPECT_EQ(call.n, 4U);
  EXPECT_EQ(call.b.ld, 300);
}

TEST_F(Arguments, StridesDefaultToPackedAndCLiesLikeD) {
  const GemmParams call = bind(plain + "; batch=3; outer_batch=2; stride_b=0; ldd=10");
  EXPECT_EQ(call.a.outer_stride, 3 * 4 * 256);
  EXPECT_EQ(call.b.outer_stride, 6 * 256);
  EXPECT_EQ(call.c.ld, 10);
  EXPECT_EQ(call.c.stride, 40);
  expect_refusal(plain + "; batch=2; stride_d=0", "several members would write one matrix");
}

TEST_F(Arguments, WhatAFeatureLacksIsNamed) {
  args.operands = {operand("bais", memory)};
  expect_refusal(plain + "; epilogue=acc + bias[n]", "operand 'bias' is missing");
  expect_refusal(plain + "; groups=2", "group_offsets is null");
  const std::string scaled = "m=4; n=130; k=256; dtype=f8e4m3; b_scale=block:128";
  expect_refusal(scaled, "b_scale is null");
  args.b_scale = memory;
  expect_refusal(plain, "b_scale is given, but");
  args.b_scale_count = 130;
  expect_refusal(scaled, "b_scale has 130 elements, but its shape is 2 x 2");
  args.k = 192;
  expect_refusal("m=4; n=8; k=128..512; dtype=f8e4m3; b_scale=block", "its shape is 2 x 1");
  args.k = 191;
  expect_refusal("m=4; n=8; k=128..512; dtype=f16; b_dtype=f4e2m1", "must be multiples of 2");
}

}  // namespace
}  // namespace ck_jit::codegen
