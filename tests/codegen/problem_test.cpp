#include "codegen/gemm/problem.hpp"

#include "codegen/common/target.hpp"
#include "codegen/gemm/problem_text.hpp"
#include "tests/codegen/rejects.hpp"

namespace ck_jit::codegen {
namespace {

using test::rejects;

TEST(Problem, DefaultsDescribeALinearLayer) {
  GemmProblem p;
  p.m = 1, p.n = 2, p.k = 3;
  p.a.dtype = DType::i8;
  EXPECT_EQ(to_text(resolve(p)), "m=1; n=2; k=3; dtype=i8; layout=rcr; out_dtype=i32");
}

TEST(Problem, EveryFieldSurvivesText) {
  const std::string text =
      "m=16 in 1..8192; n=64; k=128..; dtype=f16; layout=rcc; b_dtype=u4; out_dtype=f32; "
      "c_dtype=bf16; "
      "c_layout=r; fixed=n; batch=2; outer_batch=3; pointer_arrays=true; lda=200; ldb=208; ldc=70; "
      "ldd=71; "
      "stride_a=0; stride_b=80000; stride_c=3; stride_d=4; outer_stride_a=5; outer_stride_b=8; "
      "outer_stride_c=7; "
      "outer_stride_d=8; math=keep_denormals; epilogue=acc == 0 ? b[n] : r[m,n]; "
      "operand_types=b:f16 r:i8:r; "
      "a_scale=tensor; b_scale=group:64:f16:r:zeros; groups=4";
  EXPECT_EQ(to_text(from_text(text)), text);
  EXPECT_EQ(to_fields(from_text(text)).size(), gemm_fields().size() - 1);
  const std::string by_k = "m=8; n=8; k=9; dtype=f16; layout=crr; groups=4; grouping=k";
  EXPECT_EQ(to_text(from_text(by_k)), by_k);
}

TEST(Problem, WhatIsWrongIsNamed) {
  const std::pair<const char*, const char*> cases[] = {
      {"m=-1; n=8; k=8; dtype=f16", "m is -1"},
      {"m=1; n=2147483648; k=8; dtype=f16", "n is 2147483648"},
      {"m=9..2; n=8; k=8; dtype=f16", "the range of m is 9..2"},
      {"m=1.5; n=8; k=8; dtype=f16", "m: '1.5' is not a whole number"},
      {"m=1; n=8; dtype=f16", "k is missing"},
      {"m=1; m=2; n=8; k=8; dtype=f16", "m is given twice"},
      {"m=1; n=8; k=8; dtype=f17", "use one of f64 f32"},
      {"m=1; n=8; k=8; dtype=f16; layout=nt", "as in rcr"},
      {"m=1; n=8; k=8; dtype=f16; lda=7", "lda is 7, but a row of this 1 x 8 matrix has 8"},
      {"m=1; n=8; k=8; dtype=f16; layout=rrr; ldb=8; epilogue=swiglu", "8 x 16"},
      {"m=1; n=8; k=8; dtype=f16; b_dtype=f32", "A is f16 and B is f32"},
      {"m=1; n=8; k=8; dtype=f16; math=tf32", "needs f32"},
      {"m=1; n=8; k=8; dtype=f16; b_dtype=u4; layout=rrr", "must be col_major"},
      {"m=1; n=8; k=9; dtype=f4e2m1", "k is 9; a f4e2m1 B needs a multiple of 2"},
      {"m=1; n=8; k=8; dtype=f4e2m1; layout=ccr", "must be row_major"},
      {"m=1; n=8; k=8; dtype=f16; out_dtype=f4e2m1", "only A and B can"},
      {"m=1; n=8; k=8; dtype=f8e8m0", "only a scale can"},
      {"m=1; n=8; k=64; dtype=f16; b_dtype=u4; b_scale=group:32:f8e8m0", "b_scale is f8e8m0"},
      {"m=1; n=8; k=64; dtype=f4e2m1; b_scale=group:32:f8e4m3", "f8e4m3 scales have 16"},
      {"m=1; n=8; k=192; dtype=f8e4m3; a_scale=group:96", "32, 64 or a multiple of 128"},
      {"m=1; n=8; k=8; dtype=f16; groups=2; grouping=k; batch=2", "cannot be a batch"},
      {"m=1; n=8; k=8; dtype=f16; grouping=k", "groups.count is 0"},
      {"m=1; n=8; k=8; dtype=f16; epilogue=save_amax(x[n], acc)", "an amax is one number"},
      {"m=1; n=8; k=8; dtype=f16; epilogue=save_amax(x, acc); operand_types=x:f16", "must be f32"},
      {"m=1; n=8; k=128; dtype=f16; a_scale=group", "a_scale varies along k"},
      {"m=1; n=8; k=256; dtype=i8; a_scale=group:128; b_scale=block:256", "must be equal"},
      {"m=1; n=8; k=8; dtype=i8; b_scale=channel:zeros", "b_scale has zero points"},
      {"m=1; n=8; k=8; dtype=f16; operand_types=bias:f32",
       "'bias', which the epilogue does not use"},
      {"m=1; n=8; k=8; dtype=f16; groups=5000", "from 1 to 4096"},
      {"m=1; n=8; k=8; dtype=f16; batch=65536; outer_batch=65536", "batch times outer_batch"}};
  for (const auto& each : cases) EXPECT_THAT([&] { from_text(each.first); }, rejects(each.second));
}

TEST(Problem, ValuesOutsideTheEnumsAreRefused) {
  GemmProblem p = from_text("m=1; n=1; k=1; dtype=f16");
  p.d.dtype = static_cast<DType>(99);
  EXPECT_THAT([&] { resolve(p); }, rejects("D has the unknown type 99"));
}

TEST(Target, ModesAreCheckedAndOrdered) {
  EXPECT_EQ(parse_target("gfx90a:xnack-:sramecc+").id(), "gfx90a:sramecc+:xnack-");
  EXPECT_EQ(parse_target("sim:gfx942:xnack+").bare().id(), "sim:gfx942");
  EXPECT_THAT([] { parse_target("gfx1100:xnack+"); }, rejects("gfx1100 has no such mode"));
  EXPECT_THAT([] { parse_target("gfx90a:xnack"); }, rejects("followed by + or -"));
}

TEST(Target, UnlistedCardsArePortableAndNonsenseIsRefused) {
  for (const char* name : {"gfx926", "gfx928", "gfx936", "gfx90c", "gfx1399"}) {
    EXPECT_EQ(parse_target(name).hardware.isa, Isa::portable) << name;
  }
  for (const char* name : {"gfx9999", "", "mi300", "gfx942 -O0", "sm_", "sim:sm_90"}) {
    EXPECT_THAT([&] { parse_target(name); }, rejects("unknown target"));
  }
}

}  // namespace
}  // namespace ck_jit::codegen
