#include "codegen/common/expression.hpp"

#include <random>

#include "codegen/gemm/epilogue.hpp"
#include "codegen/gemm/family.hpp"
#include "codegen/gemm/problem_text.hpp"
#include "tests/codegen/rejects.hpp"

namespace ck_jit::codegen {
namespace {

using test::rejects;

GemmKernel kernel_with(const std::string& epilogue) {
  GemmProblem problem = from_text("m=8; n=8; k=8; dtype=f16");
  problem.epilogue = epilogue;
  return GemmFamily(parse_target("gfx942"), problem).generic_kernel();
}

std::string key(const std::string& epilogue) { return kernel_with(epilogue).name(); }

TEST(Expression, SpacingAndNamesDoNotChangeTheKey) {
  EXPECT_EQ(key("gelu(acc + bias[n]) + residual[m,n]"), key(" gelu( (acc+b [ n ]) )\n+x[m , n]"));
  EXPECT_EQ(key("swiglu"), key("silu(gate) * up"));
  EXPECT_EQ(key("acc"), key(""));
  EXPECT_EQ(key("acc * 0.5"), key("acc * 5e-1"));
}

TEST(Expression, MeaningDoes) {
  EXPECT_NE(key("acc + b[n]"), key("acc + b[m]"));
  EXPECT_NE(key("acc * 0.1"), key("acc * 0.1000000000000001"));
  EXPECT_NE(key("a * acc + a"), key("a * acc + b"));
  EXPECT_NE(key("i8(acc)"), key("f8e4m3(acc)"));
}

TEST(Expression, OperatorsBindAsInC) {
  EXPECT_EQ(key("a - b - -c * acc / d"), key("(a - b) - (((-c) * acc) / d)"));
  EXPECT_EQ(key("acc < a + 1 ? a : acc > b ? b : acc"),
            key("select(acc < (a + 1), a, select(acc > b, b, acc))"));
}

TEST(Expression, NoNameReachesTheSource) {
  EXPECT_THAT(kernel_with("acc + asm_volatile_zzz[n]").source().text,
              testing::Not(testing::HasSubstr("zzz")));
}

TEST(Expression, ErrorsPointAtTheirColumn) {
  const std::pair<const char*, const char*> cases[] = {
      {"gelu(acc + bias[n]", "column 19: expected ')'"},
      {"acc + bias[k]", "column 11: expected [m], [n] or [m,n]"},
      {"acc + gleu(acc)", "column 7: no function 'gleu'"},
      {"clamp(acc, 0)", "column 1: 'clamp' takes 3"},
      {"1 + (acc > 0)", "column 5: a comparison is no number"},
      {"acc ? 1 : 0", "column 1: the condition must be a comparison"},
      {"b[n] + b[m]", "column 8: 'b' had other indices"},
      {"gate * acc", "column 8: a gated epilogue"},
      {"save(h[m,n], acc) + h[m,n]", "column 21: the output 'h'"},
      {"save(h[n], acc)", "column 6: an output is a matrix"},
      {"acc; abort()", "column 4: expected an operator"},
      {"acc * 1e999", "column 7: not a number"},
      {"relu + 1", "column 1: 'relu' cannot name an operand"},
      {"a+b+c+d+e+f+g+h+i", "column 17: more than 8 operands"}};
  for (const auto& each : cases)
    EXPECT_THAT([&] { parse_epilogue(each.first); }, rejects(each.second));
  EXPECT_THAT([] { parse_epilogue("acc + $"); }, rejects("\n  acc + $\n        ^"));
}

TEST(Expression, LengthAndNestingAreLimited) {
  EXPECT_THAT([] { parse_epilogue(std::string(4097, ' ')); }, rejects("the limit is 4096"));
  EXPECT_THAT([] { parse_epilogue(std::string(4000, '(')); }, rejects("nested more than 32"));
  EXPECT_THAT([] { parse_epilogue(std::string(4000, '-')); }, rejects("nested more than 32"));
  EXPECT_NO_THROW(parse_epilogue(std::string(32, '(') + "acc" + std::string(32, ')')));
}

TEST(Expression, FuzzedTextIsParsedWellOrRefused) {
  const std::vector<std::string> seeds = {"gelu(acc + bias[n]) + r[m,n]",
                                          "silu(gate) * up / 2.5e-1",
                                          "acc >= s ? clamp(save(h[m,n], acc), -1, 1) : i8(-acc)"};
  const std::vector<std::string> pieces = {
      "(", ")",  ",", "[", "]", "m",  "n", "acc",   "up",   "+",    "-",
      "<", "==", "?", ":", ".", "1e", " ", "save(", "min(", "\xff", std::string(1, '\0')};
  std::mt19937 random(7);
  int parsed = 0;
  for (int turn = 0; turn < 30000; ++turn) {
    std::string text = seeds[random() % seeds.size()];
    for (auto edits = random() % 3 + 1; edits > 0; --edits) {
      const std::size_t at = random() % (text.size() + 1), count = random() % 4;
      text.replace(at, count, random() % 3 == 0 ? "" : pieces[random() % pieces.size()]);
    }
    try {
      const Expression expression = parse_epilogue(text);
      ++parsed;
      for (int i = 0; i < static_cast<int>(expression.nodes.size()); ++i) {
        ASSERT_THAT(expression.nodes[i].arguments, testing::Each(testing::Lt(i))) << text;
        ASSERT_LT(expression.nodes[i].operand, static_cast<int>(expression.operands.size()))
            << text;
      }
    } catch (const Error& error) {
      ASSERT_THAT(error.what(), testing::StartsWith("epilogue, column ")) << text;
    }
  }
  EXPECT_GT(parsed, 1000);
}

TEST(Expression, AnOperationNamesItsInputsAndAxes) {
  const Vocabulary words = {"score", {"s", "place"}, {"b", "h", "i"}};
  const Expression parsed = parse_expression("place - gate[b,i] * acc[h]", words);
  EXPECT_EQ(parsed.nodes.at(0).input, 1);
  EXPECT_EQ(static_cast<int>(parsed.operands.at(0).indexing), 0b101);
  EXPECT_EQ(static_cast<int>(parsed.operands.at(1).indexing), 0b010);
  EXPECT_TRUE(parse_expression("s", words).nodes.empty());
  EXPECT_NE(canonical_text(parse_expression("-s", words)),
            canonical_text(parse_expression("-place", words)));
  EXPECT_THAT([&] { parse_expression("x[i,b]", words); },
              rejects("score, column 2: expected some of [b,h,i], in order"));
  EXPECT_THAT([&] { parse_expression("save(x[b,h,i], s)", words); }, rejects("no function 'save'"));
}

}  // namespace
}  // namespace ck_jit::codegen
