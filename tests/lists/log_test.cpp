// The column-major formats: BLAS logs, profiles and TunableOp. And ckProfiler's.
#include "tests/lists/reading.hpp"

namespace ck_jit::tools {
namespace {

TEST(Log, GivesOneLinearLayerFromEveryFormat) {
  for (const char* content : {
           "./rocblas-bench -f gemm -r f16_r --transposeA T --transposeB N -m 1536 -n 16 -k 7168 "
           "--alpha 1 --lda 7168 --ldb 7168 --beta -1 --ldc 1536 --atomics_not_allowed",
           "[12:00:01] rank 3: ./rocblas-bench --api 1 -f gemm_ex --transposeA C --transposeB N "
           "-m 1536 -n 16 -k 7168 --a_type f16_r --b_type f16_r --c_type f16_r --d_type f16_r "
           "--compute_type s\x1b[0m",
           "#!/bin/sh\nrocblas-bench -f gemm --precision=h \\\n  --transposeA T -m 1536 \\\n -n 16 "
           "-k 7168 > -m",
           "bench=x\n${bench} -f gemm -r h --transposeA T -m 1536 -n 16 -k 7168",
           "hipblaslt-bench --api_method c -m 1536 -n 16 -k 7168 --lda 7168 --ldb 7168 --ldc 1536 "
           "--ldd 1536  --stride_a 0 --stride_b 0 --stride_c 0 --stride_d 0  --transA T --transB N "
           "--batch_count 1 --scaleA 0 --a_type f16_r --b_type f16_r --c_type f16_r --d_type f16_r "
           "--bias_type f32_r --solution_index -5 --activation_type none ",
           "{\"level\": \"info\"}\n{\"text\": \"hipblaslt-bench -m 1536 -n 16 -k 7168 -r f16_r "
           "--transA T\"}",
           "- { rocblas_function: \"rocblas_hgemm\", transA: 'T', transB: N, M: 1536, N: 16, "
           "K: 7168, lda: 7168, ldb: 7168, ldc: 1536, call_count: 9 }",
           "---\n- rocblas_function: rocblas_hgemm\n  transA: T\n  M: 1536\n  N: 16\n  K: "
           "7168\n...",
           "\x1b[1;32mGemmTunableOp_Half_TN\x1b[0m,tn_1536_16_7168_ld_7168_7168_1536",
           "Validator,PT_VERSION,2.5.0\nGemmTunableOp_Half_TN,tn_1536_16_7168,Gemm_Rocblas_1,0.01",
           "ckProfiler gemm 1 1 1 2 0 5 16 1536 7168 -1 -1 -1",
       }) {
    EXPECT_THAT(problems_in(content), ElementsAre("m=16; n=1536; k=7168; dtype=f16; layout=rcr"))
        << content;
  }
}

TEST(Log, SwapsEverythingOfAAndB) {
  EXPECT_THAT(
      problems_in(
          "rocblas-bench -f gemm_strided_batched_ex --transposeA N --transposeB T -m 5 -n 6 "
          "-k 7 --a_type i8_r --lda 10 --stride_a 0 --b_type i8_r --ldb 11 --stride_b 100 "
          "--c_type i_r32 --ldc 5 --stride_c 30 --d_type i_r32 --ldd 8 --stride_d 48 "
          "--batch_count 3"),
      ElementsAre("m=6; n=5; k=7; dtype=i8; layout=crr; out_dtype=i32; batch=3; lda=11; ldb=10; "
                  "ldc=5; ldd=8; stride_a=100; stride_b=0; stride_c=30"));
  EXPECT_THAT(problems_in("rocblas-bench -f gemm_batched -r d -m 5 -n 6 -k 7 --batch 2"),
              ElementsAre("m=6; n=5; k=7; dtype=f64; layout=rrr; batch=2; pointer_arrays=true"));
}

TEST(Log, ReadsHipblasltsEpiloguesAndLeavesFp8ToTheTarget) {
  const std::string line =
      "hipblaslt-bench -m 32 -n 4 -k 64 --transA T --scaleA 2 --scaleB --bias_vector --bias_source "
      "d "
      "--a_type f8_r --b_type bf8_r --c_type f16_r --d_type f16_r --bias_type f32_r --use_e "
      "--activation_type gelu";
  const std::string rest =
      "; out_dtype=f16; epilogue=gelu_tanh(save(aux[m,n], acc + bias[n])); operand_types=bias:f32; "
      "a_scale=tensor; b_scale=channel";
  EXPECT_THAT(
      problems_in(line),
      ElementsAre("m=4; n=32; k=64; dtype=f8e5m2fnuz; layout=rcr; b_dtype=f8e4m3fnuz" + rest));
  EXPECT_THAT(problems_in(line, {}, "gfx1201"),
              ElementsAre("m=4; n=32; k=64; dtype=f8e5m2; layout=rcr; b_dtype=f8e4m3" + rest));
}

TEST(Log, JoinsGroupsThatDifferOnlyInTheirTokens) {
  EXPECT_THAT(problems_in("hipblaslt-bench --grouped_gemm -m 8 -n 3 -k 9 -m 8 -n 4 -k 9 -r f16_r"),
              ElementsAre("m=7; n=8; k=9; dtype=f16; layout=rrr; groups=2"));
}

TEST(Log, ReadsEveryTunableOp) {
  EXPECT_THAT(
      problems_in(
          "GemmAndBiasTunableOp_BFloat16_TN,tn_8_2_4_ld_4_4_8\n"
          "GemmStridedBatchedTunableOp_tf32_NT,nt_8_2_4_B_12_ld_16_2_8\n"
          "ScaledGemmTunableOp_Float8_e5m2_Float8_e4m3fn_Half_TN,"
          "tn_8_2_4_ld_4_4_8_rw_1_bias_BFloat16,Default,0.1,- { function: matmul, M: 8 }\n"),
      ElementsAre(
          "m=2; n=8; k=4; dtype=bf16; layout=rcr; epilogue=acc + bias[n]",
          "m=2; n=8; k=4; dtype=f32; layout=crr; batch=12; ldb=16; math=tf32",
          "m=2; n=8; k=4; dtype=f8e5m2; layout=rcr; b_dtype=f8e4m3; out_dtype=f16; "
          "epilogue=acc + bias[n]; operand_types=bias:bf16; a_scale=channel; b_scale=channel"));
}

TEST(Log, CountsWhatIsNoGemmOfOurs) {
  const ProblemList list = read_text(
      "starting\n"
      "./rocblas-bench -f axpy -r f32_r -n 5\n"
      "./rocblas-bench -f gemm -r f32_c -m 1 -n 1 -k 1\n"
      "./rocblas-bench -f axpy -r f32_r -n 5\n"
      "- { rocblas_function: rocblas_zgemm, M: 1, N: 1, K: 1 }\n"
      "GemmTunableOp_c10::complex<float>_NN,nn_1_1_1\n"
      "# ./rocblas-bench -f gemm -r f32_r -m 1 -n 1 -k 1\n");
  EXPECT_TRUE(list.problems.empty());
  EXPECT_EQ(list.skipped.at("the routine 'axpy'").calls, 2);
  EXPECT_EQ(list.skipped.at("complex types").calls, 3);
  EXPECT_EQ(list.skipped.at("complex types").origin, "in:3");
}

TEST(Log, GuessesNothing) {
  const std::string untyped = "\nrocblas-bench -f gemm -m 4 -n 5 -k 6";
  EXPECT_EQ(fault_in(untyped), "in:2: dtype is missing; --dtype supplies it");
  EXPECT_THAT(problems_in(untyped, with({{"dtype", "f32"}})),
              ElementsAre("m=5; n=4; k=6; dtype=f32; layout=rrr"));
  EXPECT_EQ(fault_in("rocblas-bench -f gemm -r s -m 4 -n 5"), "in:1: k is missing");
  EXPECT_THAT(fault_in(untyped + " -r s --lda 3"), HasSubstr("in:2: lda is 3"));
  EXPECT_THAT(fault_in(untyped + " -r s --transposeA X"), HasSubstr("not N, T or C"));
  EXPECT_THAT(fault_in("GemmTunableOp_Half_TN,tn_1536_16"), HasSubstr("ends too soon"));
  EXPECT_THAT(fault_in("- { rocblas_function: rocblas_sgemm, M: [1, 2] }"),
              HasSubstr("plain values"));
}

}  // namespace
}  // namespace ck_jit::tools
