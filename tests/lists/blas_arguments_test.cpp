// Each argument of a BLAS call is understood, harmless or refused, in a command and in YAML alike.
#include "tests/lists/reading.hpp"

namespace ck_jit::tools {
namespace {

using codegen::Fields;

/// One call in both forms.
Texts calls(const std::string& type, const Fields& arguments) {
  std::string command = "hipblaslt-bench -m 32 -n 4 -k 64 --transA T -r " + type;
  std::string yaml = "- { function: matmul, M: 32, N: 4, K: 64, transA: T, precision: " + type;
  for (const auto& [name, value] : arguments) {
    command.append(" --").append(name).append(" ").append(value);
    yaml.append(", ").append(name).append(": ").append(value.empty() ? "true" : value);
  }
  return {command, yaml + " }"};
}

void expect_problem(const std::string& type, const Fields& arguments, const std::string& rest) {
  for (const std::string& call : calls(type + "_r", arguments)) {
    const ProblemList list = read_text(call);
    EXPECT_THAT(texts_of(list),
                ElementsAre("m=4; n=32; k=64; dtype=" + type + "; layout=rcr" + rest))
        << call;
    EXPECT_THAT(list.remarks, ElementsAre()) << call;
  }
}

TEST(BlasArguments, ThatChangeTheProductAreUnderstood) {
  for (const char* type : {"x", "xf32_r", "c_xf32_r"}) {
    expect_problem("f32", {{"compute_type", type}}, "; math=tf32");
  }
  expect_problem("f16", {{"batch_count", "3"}, {"batch_mode", "1"}, {"stride_a", "0"}},
                 "; batch=3; pointer_arrays=true");
  expect_problem("f16", {{"batch_count", "3"}, {"batch_mode", "0"}}, "; batch=3");
  expect_problem("f32",
                 {{"scaleC", ""}, {"scaleD", "1"}, {"beta", "-0.000"}, {"activation_type", "relu"}},
                 "; epilogue=(relu(acc)) * d_scale");
  expect_problem(
      "f16", {{"activation_type", "clamp"}, {"activation_arg1", "-inf"}, {"activation_arg2", "6"}},
      "; epilogue=clamp(acc, low, high)");
}

TEST(BlasArguments, ThatAreHarmlessOrOffPassInSilence) {
  expect_problem("bf16",
                 {{"compute_type", "c_f32_fast_bf16_r"},
                  {"compute_input_typeA", "bf16_r"},
                  {"swizzleA", "false"},
                  {"amaxD", "0"},
                  {"flags", "4"},
                  {"rotating", "512"},
                  {"any_stride", ""},
                  {"splitk", "4"},
                  {"bias_stride", "32"},
                  {"aux_type", "f32_r"}},
                 "");
}

TEST(BlasArguments, ThatNoProblemExpressesAreRefusedByName) {
  for (const auto& [name, value] : Fields{{"amaxScaleA", ""},
                                          {"amaxScaleB", "1"},
                                          {"scaleE", ""},
                                          {"swizzleA", ""},
                                          {"swizzleB", ""},
                                          {"gradient", ""},
                                          {"device_scalar_alpha", ""},
                                          {"batch_mode", "2"},
                                          {"compute_type", "f32_bf16_r"},
                                          {"composite_compute_type", "f8_f8_f32"},
                                          {"flags", "32"},
                                          {"flags", "stochastic_rounding"},
                                          {"math_mode", "2"},
                                          {"row_stride_a", "2"},
                                          {"compute_input_typea", "f8_r"},
                                          {"novel", "3"},
                                          {"novel", ""}}) {
    for (const std::string& call : calls("f16_r", {{name, value}})) {
      EXPECT_THAT(left_out(call), HasSubstr(name)) << call;
    }
  }
  EXPECT_THAT(left_out(calls("f8_r", {{"scaleA", "1001"}})[0]), HasSubstr("MX, shuffled"));
}

TEST(BlasArguments, NameTheMicroscaledFormats) {
  for (const auto& [mode, scale] : {std::pair{"3", "group:32:f8e8m0"}, {"6", "group:16:f8e4m3"}}) {
    const std::string line = fmt::format(
        "hipblaslt-bench -m 32 -n 4 -k 64 --transA T --a_type f4_r --b_type f4_r --d_type bf16_r "
        "--scaleA {0} --scaleB {0}\n",
        mode);
    EXPECT_THAT(
        problems_in(line),
        ElementsAre(fmt::format(
            "m=4; n=32; k=64; dtype=f4e2m1; layout=rcr; out_dtype=bf16; a_scale={0}; b_scale={0}",
            scale)));
  }
}

TEST(BlasArguments, ThatAreUnknownButOffGetARemark) {
  const ProblemList list = read_text(calls("f16_r", {{"novel", "false"}})[1]);
  EXPECT_EQ(list.problems.size(), 1U);
  EXPECT_THAT(list.remarks, ElementsAre(HasSubstr("'novel'")));
}

TEST(BlasArguments, TellCallsApartThatDifferOnlyInWhetherCIsRead) {
  const auto line = [](const char* beta) {
    return calls("f32_r", {{"beta", beta}, {"scaleC", ""}})[0] + "\n";
  };
  for (const std::string& log : {line("0.0") + line("0.5"), line("0.5") + line("0.0")}) {
    const ProblemList list = read_text(log);
    EXPECT_EQ(list.problems.size(), 1U);
    ASSERT_EQ(list.skipped.size(), 1U);
    EXPECT_THAT(list.skipped.begin()->first, HasSubstr("scaleC"));
    EXPECT_EQ(list.skipped.begin()->second.calls, 1);
  }
}

TEST(BlasArguments, ApplyToTheCommandLinesType) {
  EXPECT_THAT(
      problems_in("rocblas-bench -f gemm -m 2 -n 3 -k 4 --math_mode 1", with({{"dtype", "f32"}})),
      ElementsAre("m=3; n=2; k=4; dtype=f32; layout=rrr; math=tf32"));
}

TEST(BlasArguments, GiveGroupsInEveryForm) {
  for (const char* call : {
           "hipblaslt-bench --grouped_gemm -m 8 -m 8 -m 8 -n 2 -k 16 -r f16_r",
           "- { function: matmul, grouped_gemm: 3, M: 8, N: 2, K: 16, precision: f16_r }",
           "- { function: matmul, grouped_gemm: \" m: 8, n: 1, k: 16, m: 8, n: 0, k: 16, m: 8, n: "
           "5, "
           "k: 16, stride_d: 40 stride_e: 40\", precision: f16_r }",
           "[0]:transA,transB,grouped_gemm,m,n,k,precision\n "
           "N,N,3,(8,8,8),(1,2,3),(16,16,16),f16_r",
       }) {
    EXPECT_THAT(problems_in(call), ElementsAre("m=6; n=8; k=16; dtype=f16; layout=rrr; groups=3"))
        << call;
  }
}

}  // namespace
}  // namespace ck_jit::tools
