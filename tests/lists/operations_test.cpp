// Lists that mix operations.
#include "tests/lists/reading.hpp"

namespace ck_jit::tools {
namespace {

using testing::StartsWith;

TEST(Operations, OneTableMayMixThem) {
  const Texts texts = problems_in(
      "Op,M,N,K,dtype,bias\n"
      ",8,16,32,half,true\n"
      "Softmax,1..64,\"50,257\",,float32,\n"
      "layer_norm,4,768,,bf16,f32\n");
  EXPECT_THAT(texts,
              ElementsAre("m=8; n=16; k=32; dtype=f16; layout=rcr; epilogue=acc + bias[n]",
                          StartsWith("op=softmax; m=1..64; n=50257; dtype=f32"),
                          testing::AllOf(StartsWith("op=layer_norm"), HasSubstr("bias=f32"))));
}

TEST(Operations, JsonAndFlagsNameThemToo) {
  const Texts expected = problems_in("op,m,n,dtype\nsoftmax,4,9,f32\n");
  ASSERT_EQ(expected.size(), 1U);
  EXPECT_EQ(problems_in(R"({"op": "softmax", "m": 4, "n": 9, "dtype": "f32"})"), expected);
  EXPECT_EQ(problems_in("m,n\n4,9\n", with({{"op", "softmax"}, {"dtype", "f32"}})), expected);
  // A flag that only products have is for the list's products.
  EXPECT_EQ(problems_in("op,m,n,dtype\nsoftmax,4,9,f32\n", with({{"layout", "rrr"}})), expected);
}

TEST(Operations, MistakesAreNamed) {
  EXPECT_THAT(fault_in("op,m,n,dtype\nsofmax,4,9,f32\n"), HasSubstr("'sofmax' is not one of gemm"));
  EXPECT_THAT(fault_in("op,m,n,dtype\n\33[1mnorm,4,9,f32\n"), HasSubstr("'?[1mnorm' is not"));
  const std::string cut(79, 'x');  // in the middle of the next letter
  EXPECT_THAT(fault_in("op,m,n,dtype\n" + cut + "é,4,9,f32\n"), HasSubstr(cut + "...' is not"));
  EXPECT_THAT(fault_in("op,m,n,k,dtype\nsoftmax,4,9,3,f32\n"),
              HasSubstr("k is no field of softmax"));
  EXPECT_THAT(fault_in("op,m,dtype\nsoftmax,4,f32\n"), HasSubstr("n is missing"));
  EXPECT_THAT(fault_in("dtype,heads,q_len,kv_len,head_dim\nf16,8,1,9,64\n"),
              HasSubstr("name the operation in a column op"));
}

TEST(Operations, AProductsTableMayUseTheColumnForItsOwnNames) {
  const ProblemList list = read_text("op,m,n,k,dtype\nqkv_proj,8,16,32,f16\n");
  EXPECT_THAT(texts_of(list), ElementsAre("m=8; n=16; k=32; dtype=f16; layout=rcr"));
  EXPECT_THAT(list.remarks, ElementsAre(HasSubstr("column op names no operation")));
}

TEST(Operations, PlainFp8IsTheTargetsOwnKind) {
  const std::string list = "op,m,n,dtype,y_dtype\nquantize,4,128,bf16,fp8\n";
  EXPECT_THAT(problems_in(list), ElementsAre(HasSubstr("f8e4m3fnuz")));
  EXPECT_THAT(problems_in(list, {}, "gfx950"), ElementsAre(testing::Not(HasSubstr("fnuz"))));
}

}  // namespace
}  // namespace ck_jit::tools
