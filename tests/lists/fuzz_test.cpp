// Damages a sample of each format in seeded ways. A reader may refuse the result, but only with an
// Error that names the file, and what it takes must be a problem that reads back the same.
#include <random>

#include "src/ops/operations.hpp"
#include "src/options.hpp"
#include "tests/lists/reading.hpp"

namespace ck_jit::tools {
namespace {

const Texts kSamples = {
    "label,m,n,k,dtype,layout,epilogue,b_scale\nx,1..8,\"4,096\",128,fp16,rcr,\"acc+r[m,n]\",\n"
    "y,3,8,256,torch.int8,rrr,,channel # note\n",
    "B;M;N;K;bias;q_dtype_w;scaleAB\r\n2;1;8;16;True;torch.float8_e4m3fn;False\r\n",
    R"({"problems": [{"m": "1..9", "n": 4.0, "k": 8, "dtype": "bf16", "groups": 3, "x": [{}]}]})",
    R"({"m": "1", "n": "2", "k": "3", "dtype": "f16"})"
    "\n"
    R"({"m": "2", "n": "2", "k": "3", "dtype": "i8"})",
    "a\n./rocblas-bench -f gemm_strided_batched_ex --transposeA T -m 8 -n 4 -k 2 --a_type f16_r "
    "--lda 2 \\\n"
    "--stride_a 16 --b_type f16_r --c_type f32_r --ldc 9 --d_type f32_r --ldd 8 --batch_count 2\n",
    "hipblaslt-bench --grouped_gemm -m 8 -n 3 -k 16 -m 8 -n 4 -k 16 --scaleA 1 --scaleD --use_e "
    "--bias_vector -r f8_r --d_type f16_r --bias_type f32_r --activation_type relu\n",
    "- { rocblas_function: 'rocblas_sgemm_batched', transA: N, M: 8, N: 4, K: 2, batch_count: 3 }\n"
    "- rocblas_function: rocblas_dgemm\n  M: 1\n  N: 2\n  K: 3\n",
    "Validator,A,1\nScaledGemmTunableOp_Float8_e4m3fn_Float8_e5m2_Half_TN,tn_8_2_4_ld_4_4_8_rw_0_"
    "bias_None\n"
    "GemmStridedBatchedTunableOp_float_NT,nt_8_2_4_B_12_ld_16_2_8,Default,0.1\n",
    "[0]:transA,transB,grouped_gemm,m,n,k,a_type,b_type,us\n N,N,2,(8,8),(1,2),(4,4),h,h,1\nx\n",
    "- { function: matmul, grouped_gemm: \" m: 8, n: 2, k: 4, stride_d: 1 stride_e: 1\", r: s }\n",
    "rocblas_sgemm_batched,N,T,5,6,7,1,0x10,5,0x20,6,0,0x30,8,2\n"
    "shape is M:2, N:8, K:16 dtype is bf16, not found in a8w8.csv\n",
    "[Trace][rocblaslt_matmul] Adesc=[type=R_32F rows=2 cols=2 ld=2] Bdesc=[type=R_32F rows=2 "
    "cols=2 ld=2] Cdesc=[type=R_32F rows=2 cols=2 ld=2] Ddesc=[type=R_32F rows=2 cols=2 ld=2] "
    "computeDesc=[computeType=COMPUTE_32F transA=OP_N transB=OP_N epilogue=EPILOGUE_BIAS]\n",
    "ckProfiler batched_gemm 1 2 1 2 0 5 16 32 64 -1 -1 -1 -1 -1 -1 4\n",
    "ckProfiler grouped_conv_bwd_weight 1 2 1 1 0 1 2 2 4 16 8 3 3 20 9 2 1 1 1 1 1 0 1 4\n",
    "Command [LogCmdConvolution] ./bin/MIOpenDriver convfp16 -n 8 -c 4 --in_d 5 -H 9 -k 2 -u 2 "
    "--spatial_dim 3 -I NDHWC -m trans -g 2 -Y 1\nMIOpenDriver conv -z same -v 2 -F 3 -b 1\n",
    "op,dtype,in_channels,out_channels,size,kernel,padding\nconv,f16,3,8,\"(9, 9)\",3x3,1\n",
    R"({"model_type": "qwen2_moe", "hidden_size": 256, "num_attention_heads": 4, "vocab_size": 99,
        "num_experts": 4, "num_experts_per_tok": 2, "moe_intermediate_size": 256, "dtype": "float16",
        "quantization_config": {"quant_method": "gptq", "bits": 4, "group_size": 32}})",
};

const Texts kTokens = {"0",
                       "-1",
                       "9223372036854775807",
                       "-9223372036854775808",
                       "2147483647",
                       "1e308",
                       "nan",
                       "..",
                       "\"",
                       ",",
                       "\n",
                       "\r",
                       "{",
                       "}",
                       "[",
                       "_",
                       " -",
                       "\\\n",
                       "\xff\xfe",
                       "#",
                       "&a",
                       "*a",
                       ":",
                       std::string(1, '\0')};

std::string damaged(std::string text, std::mt19937& random) {
  for (unsigned edits = 1 + random() % 3; edits > 0; --edits) {
    const std::size_t at = random() % (text.size() + 1);
    const std::size_t digits = std::min(text.find_first_of("0123456789", at), text.size());
    const std::string& other = kSamples[random() % kSamples.size()];
    switch (random() % 6) {
      case 0: text.erase(at, random() % 12); break;
      case 1: text.replace(at, 1, 1, static_cast<char>(random())); break;
      case 2: text.insert(at, kTokens[random() % kTokens.size()]); break;
      case 3: text.insert(at, other.substr(random() % other.size(), random() % 40)); break;
      case 4:
        text.replace(digits, text.find_first_not_of("0123456789", digits) - digits,
                     kTokens[random() % 7]);
        break;
      default: text.resize(random() % 4 == 0 ? at : text.size());
    }
  }
  return text;
}

TEST(Fuzz, ReadersTakeOrRefuseAnything) {
  const ReadOptions options = {{}, {"1..64", 2, false}};
  for (const std::string& sample : kSamples)
    ASSERT_FALSE(problems_in(sample, options).empty()) << sample;

  std::mt19937 random(7);
  const int rounds = runtime::environment("CK_JIT_TEST_ALL").empty() ? 20'000 : 500'000;
  int taken = 0;
  for (int round = 0; round < rounds; ++round) {
    const std::string text = damaged(kSamples[round % kSamples.size()], random);
    Texts problems;
    try {
      problems = problems_in(text, options);
      ++taken;
    } catch (const Error& error) {
      ASSERT_THAT(error.what(), testing::StartsWith("in:")) << text;
    }
    for (const std::string& problem : problems) {
      ASSERT_EQ(codegen::to_text(*ops::parse_problem(codegen::split_fields(problem))), problem)
          << text;
    }
  }
  EXPECT_GT(taken, rounds / 10);
  EXPECT_LT(taken, rounds * 9 / 10);
}

}  // namespace
}  // namespace ck_jit::tools
