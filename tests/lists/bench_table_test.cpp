// What rocblas-bench and hipblaslt-bench print.
#include "tests/lists/reading.hpp"

namespace ck_jit::tools {
namespace {

const std::string kHipblaslt =
    "transA,transB,grouped_gemm,m,n,k,a_type,b_type,d_type,amaxD,swizzle_a,bias_vector,bias_type,"
    "avg-freq_0,hipblaslt-Gflops,us\n";
const std::string kRocblas = "transA,transB,M,N,K,lda,ldb,ldc,batch_count,rocblas-Gflops,us\n";

TEST(BenchTable, IsReadAmongTheProgramsOtherOutput) {
  std::string log;
  for (int i = 0; i < 150; ++i) log += "Device ID 0 : a card, 64 GB, max. SCLK 1700 MHz, \"9.0\n";
  log += "[0]:" + kHipblaslt +
         "    N,N,0,48,2,16,f16_r,f16_r,f16_r,0,0,1,non-supported type,9,1.5,2\n" +
         "    --Solution index: 7\nIs supported 1 / Total solutions: 1\nWinner: \n[1204]:" +
         kHipblaslt + "    T,N,0,48,3,16,f16_r,f16_r,f32_r,0,0,0,f32_r,9,1.5,2\n" +
         "rocblas-bench -f gemm -r d -m 1 -n 2 -k 3\nm,n,k,dtype\n4,5,6,i8\n";
  const ProblemList list = read_text(log);
  EXPECT_THAT(texts_of(list),
              ElementsAre("m=2; n=48; k=16; dtype=f16; layout=rrr; epilogue=acc + bias[n]",
                          "m=3; n=48; k=16; dtype=f16; layout=rcr; out_dtype=f32",
                          "m=2; n=1; k=3; dtype=f64; layout=rrr",
                          "m=4; n=5; k=6; dtype=i8; layout=rcr; out_dtype=i32"));
  EXPECT_THAT(list.remarks, ElementsAre());
  EXPECT_TRUE(list.skipped.empty());
}

TEST(BenchTable, OfRocblasNeedsATypeAndHasPointersIfItHasNoStrides) {
  const std::string log =
      kRocblas + "N,N,8,2,4,8,4,8,1, 9.5, 1\nrocblas-bench INFO: lda < min_lda, set lda = 8\n" +
      kRocblas + "N,N,8,2,4,8,4,8,5, 9.5, 1\nN,alpha,incx,rocblas-Gflops,us\n9,1,1,2,3\n";
  const ProblemList list = read_text(log, with({{"dtype", "f32"}}));
  EXPECT_THAT(texts_of(list),
              ElementsAre("m=2; n=8; k=4; dtype=f32; layout=rrr",
                          "m=2; n=8; k=4; dtype=f32; layout=rrr; batch=5; pointer_arrays=true"));
  EXPECT_EQ(list.skipped.size(), 1U);
  EXPECT_THAT(fault_in(log), HasSubstr("in:2: dtype is missing"));
  EXPECT_EQ(problems_in("rocblas-bench -f gemm -r s -m 8 -n 2 -k 4\n" + log).size(), 1U);
}

TEST(BenchTable, LosesNoRowInSilence) {
  EXPECT_THAT(problems_in(kHipblaslt + "T,N,0,48,3,16,f16_r,f16_r,f16_r,1,0,0,f32_r,9,1,2"),
              ElementsAre(HasSubstr("save_amax(amax, acc)")));
  EXPECT_THAT(left_out(kHipblaslt + "T,N,0,48,3,1"), HasSubstr("cut short"));
  EXPECT_THAT(left_out("transA,m,n,k,dtype,epilogue\nT,1,2,3,f16,relu(acc)"),
              HasSubstr("epilogue"));
  EXPECT_THAT(fault_in("transA,transB,m,n,k,dtype\nX,Y,1,2,3,f16"), HasSubstr("not N, T or C"));
  EXPECT_THAT(fault_in("transA,transB,m,n,k,dtype\nN,N,x,y,3,f16"),
              HasSubstr("not a whole number"));
}

TEST(BenchTable, MayComeFromASpreadsheet) {
  const ProblemList list = read_text(
      "Label;Trans A;Trans B;M;N;K;DType;who\nup;n;t;8;2;4;half;\"two\nlines\"\n;;;8;3;4;half\n");
  EXPECT_THAT(texts_of(list), ElementsAre("m=2; n=8; k=4; dtype=f16; layout=crr",
                                          "m=3; n=8; k=4; dtype=f16; layout=rrr"));
  EXPECT_EQ(list.problems.at(0).label, "up");
  EXPECT_THAT(list.remarks, ElementsAre(HasSubstr("'who'")));
}

}  // namespace
}  // namespace ck_jit::tools
