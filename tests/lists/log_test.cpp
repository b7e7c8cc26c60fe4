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
           "- { rocblas_function: rocblas_hgemm, transA:\u00a0T, M: 1536, N: 16, K: 7168 }",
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

TEST(Log, TakesATunableOpsActivationFromItsSignature) {
  EXPECT_THAT(problems_in("GemmAndBiasTunableOp_Half_TN,tn_8_2_4_ld_4_4_8,Default,0.1,"
                          "- { function: matmul, M: 8, activation: RELU, c_type: f16_r }"),
              ElementsAre("m=2; n=8; k=4; dtype=f16; layout=rcr; epilogue=relu(acc + bias[n])"));
}

TEST(Log, ReadsEveryCommandOfALine) {
  EXPECT_THAT(problems_in("cd rocblas-bench; ./rocblas-bench -f gemm -r s -m 2 -n 3 -k 4 2>&1 && "
                          "hipblaslt-bench -r s -m 5 -n 6 -k 7 --bias_vector 2> log "
                          "# not; rocblas-bench -f gemm -r s -m 1 -n 1 -k 1"),
              ElementsAre("m=3; n=2; k=4; dtype=f32; layout=rrr",
                          "m=6; n=5; k=7; dtype=f32; layout=rrr; epilogue=acc + bias[n]"));
}

TEST(Log, RaisesShortPlacementsAsTheBenchProgramsDo) {
  const std::string call = "rocblas-bench -f gemm_strided_batched -r s -m 8 -n 3 -k 5 --batch 2 ";
  const std::string problem = "m=3; n=8; k=5; dtype=f32; layout=rrr; batch=2";
  EXPECT_THAT(problems_in(call + "--lda 1 --ldb 4 --ldc 2 --stride_c 6"), ElementsAre(problem));
  EXPECT_THAT(problems_in(call + "--ldc 16 --stride_c 8"),
              ElementsAre(problem + "; ldd=16; stride_d=8"));
}

TEST(Log, ReadsRocblassErrors) {
  const auto error = [](const std::string& batches) {
    return "rocBLAS error: No Tensile solution found for { a: 0x10, b: 0x20, a_type: \"bf16_r\", "
           "b_type: \"bf16_r\", c_type: \"f32_r\", d_type: \"f32_r\", compute_type: \"f32_r\", "
           "transA: 'T', transB: 'N', M: 7, N: 9, K: 16, alpha: 1, row_stride_a: 1, col_stride_a: "
           "24, row_stride_b: 1, col_stride_b: 16, col_stride_c: 7, col_stride_d: 7, beta: 0, "
           "stride_a: 0, stride_b: 144, stride_c: 63, stride_d: 63, " +
           batches;
  };
  const std::string problem = "m=9; n=7; k=16; dtype=bf16; layout=rcr; out_dtype=f32; ";
  EXPECT_THAT(problems_in(error("batch_count: 1, strided_batch: true }")),
              ElementsAre(problem + "ldb=24"));
  EXPECT_THAT(problems_in(error("batch_count: 3, strided_batch: true }")),
              ElementsAre(problem + "batch=3; ldb=24; stride_b=0"));
  EXPECT_THAT(problems_in(error("batch_count: 3, strided_batch: false } and more")),
              ElementsAre(problem + "batch=3; pointer_arrays=true; ldb=24"));
  EXPECT_THAT(left_out(error("batch_c")), HasSubstr("cut short"));
}

TEST(Log, ReadsRocblassTrace) {
  EXPECT_THAT(
      problems_in("rocblas_create_handle,atomics_allowed\n"
                  "rocblas_dgemm,N,T,5,6,7,1,0x10,5,0x20,6,0,0x30,8,atomics_allowed\n"
                  "rocblas_hgemm_strided_batched,T,N,5,6,7,1,0x10,7,0,0x20,7,42,0,0x30,5,30,4\n"
                  "rocblas_gemm_batched_ex,T,N,5,6,7,1,0x1,i8_r,7,0x2,i8_r,7,0,0x3,i32_r,5,0x3,"
                  "i32_r,5,2,i32_r,0,0,none,atomics_allowed\n"),
      ElementsAre(
          "m=6; n=5; k=7; dtype=f64; layout=crr; ldd=8",
          "m=6; n=5; k=7; dtype=f16; layout=rcr; batch=4; stride_b=0",
          "m=6; n=5; k=7; dtype=i8; layout=rcr; out_dtype=i32; batch=2; pointer_arrays=true"));
}

TEST(Log, ReadsHipblasltsTrace) {
  const auto trace = [](const std::string& type, const std::string& epilogue) {
    return "[9:00][HIPBLASLT][7][Trace][rocblaslt_matmul] A=0x1 Adesc=[type=" + type +
           " rows=32 cols=48 ld=32] B=0x2 Bdesc=[type=" + type +
           " rows=32 cols=5 ld=40] C=0x3 Cdesc=[type=R_16BF rows=48 cols=5 ld=48] D=0x3 "
           "Ddesc=[type=R_16BF rows=48 cols=5 ld=48] computeDesc=[computeType=COMPUTE_32F "
           "scaleType=R_32F transA=OP_T transB=OP_N epilogue=EPILOGUE_" +
           epilogue + " biasPointer=0x4 biasType=R_32F] workSpace=0 alpha=1 beta=0 stream=0";
  };
  EXPECT_THAT(problems_in(trace("R_16BF", "GELU_BIAS")),
              ElementsAre("m=5; n=48; k=32; dtype=bf16; layout=rcr; lda=40; "
                          "epilogue=gelu_tanh(acc + bias[n]); operand_types=bias:f32"));
  EXPECT_THAT(left_out(trace("R_16BF", "DGELU")), HasSubstr("DGELU"));
  EXPECT_THAT(left_out(trace("R_8F_E4M3", "DEFAULT")), HasSubstr("--a-scale"));
}

TEST(Log, ReadsCkProfilersOtherOperations) {
  for (const char* line :
       {"ckProfiler gemm_splitk 2 2 0 1 0 1 8 24 500 -1 32 -1 4",
        "ckProfiler gemm_streamk 2 2 0 1 0 1 8 24 500 -1 32 -1",
        "ckProfiler gemm_universal_streamk 2 2 0 1 0 1 8 24 500 -1 32 -1 1 -1"}) {
    EXPECT_THAT(problems_in(line), ElementsAre("m=8; n=24; k=500; dtype=bf16; layout=crr; ldb=32"));
  }
  EXPECT_EQ(left_out("ckProfiler gemm_universal 6 0 0 1 0 1 8 8 8 -1 -1 -1 1"),
            "type 6 of ckProfiler gemm_universal");
}

TEST(Log, ReadsTheShapesThatAiterReports) {
  const std::string log =
      "[aiter] shape is M:3, N:256, K:128, not found tuned config in "
      "/x/a8w8_blockscale_tuned_gemm.csv, will use default config!\n"
      "[aiter] shape is M:2, N:8, K:16 dtype='torch.float16' otype='torch.float32' bias=True, "
      "scaleAB=False, bpreshuffle=False, not found tuned config in /x/bf16_tuned_gemm.csv\n"
      "[aiter] shape is B:4, M:2, N:8, K:16 dtype is bf16, not found tuned config in CKGEMM\n";
  EXPECT_THAT(
      problems_in(log, with({{"dtype", "fp8"}})),
      ElementsAre("m=3; n=256; k=128; dtype=f8e4m3fnuz; layout=rcr; out_dtype=bf16; "
                  "a_scale=group:128; b_scale=block:128",
                  "m=2; n=8; k=16; dtype=f16; layout=rcr; out_dtype=f32; epilogue=acc + bias[n]",
                  "m=2; n=8; k=16; dtype=bf16; layout=rcr; batch=4"));
  EXPECT_THAT(read_text(log).skipped.begin()->first, HasSubstr("--dtype"));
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
  EXPECT_THAT(fault_in(untyped + " -r s -k 7"), HasSubstr("in:2: k is given twice"));
  EXPECT_THAT(fault_in(untyped + " -r s --transposeA X"), HasSubstr("not N, T or C"));
  EXPECT_THAT(left_out("- { rocblas_function: rocblas_sgemm, transA:T, M: 1, N: 1, K: 1 }"),
              HasSubstr("'transA:T'"));
  EXPECT_THAT(fault_in("GemmTunableOp_Half_TN,tn_1536_16"), HasSubstr("ends too soon"));
  EXPECT_THAT(fault_in("- { rocblas_function: rocblas_sgemm, M: [1, 2] }"),
              HasSubstr("plain values"));
}

TEST(Log, CountsTheLinesThatAreNoCall) {
  const ProblemList list = read_text(R"(- rocblas_function: rocblas_sgemm
  M: 8
  N: 8
  K: 8
starting the server
rocblas-bench -f gemm -r f16_r -m 16 -n 16 -k 16
- a list
  of the application's
)");
  EXPECT_EQ(list.problems.size(), 2U);
  ASSERT_EQ(list.passed_over.size(), 1U);
  EXPECT_EQ(list.passed_over[0].calls, 3);
  EXPECT_EQ(list.passed_over[0].origin, "in:5");
  EXPECT_TRUE(read_text("m,n,k,dtype\n1,2,3,f32").passed_over.empty());
}

}  // namespace
}  // namespace ck_jit::tools
