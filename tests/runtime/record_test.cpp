// CK_JIT_RECORD. Under on_miss=fail a launch is recorded, and nothing is compiled.
#include <iomanip>
#include <random>
#include <set>
#include <sstream>

#include "tests/runtime/fixture.hpp"

namespace ck_jit::runtime {
namespace {

const std::string kSmallLine =
    R"({"m": "16", "n": "64", "k": "64", "dtype": "f16", "layout": "rcr"})";

struct Record : OnMockHip {
  std::vector<Option> options() const { return {{"on_miss", "fail"}, {"record", path("seen")}}; }

  static void launch(Context& context, const GemmProblem& problem = small_problem(),
                     const GemmArgs& args = unread_operands()) {
    EXPECT_THAT([&] { gemm(context, problem, args); }, FailsWith(Status::cache_miss, ""));
  }

  /// Gives the warnings of a run with one product.
  rig::Strings run_once() const {
    WatchedContext context(options());
    launch(context);
    return context.warnings();
  }

  rig::Strings lines() const {
    std::istringstream text(rig::read_file(path("seen")));
    rig::Strings all;
    for (std::string line; std::getline(text, line);) all.push_back(line);
    return all;
  }

  static GemmProblem problem_in(const std::string& line) {
    std::istringstream text(line);
    codegen::Fields fields;
    std::string name, value;
    for (char mark = 0; text >> mark >> std::quoted(name) >> mark >> std::quoted(value);) {
      fields.emplace_back(name, value);
    }
    return codegen::from_fields(fields);
  }

  static void add_buckets(const GemmProblem& problem, std::set<std::string>& names) {
    const codegen::GemmFamily family(codegen::parse_target("gfx942"), problem);
    for (const int bucket : family.buckets(problem)) names.insert(family.bucket_name(bucket));
  }
};

TEST_F(Record, HasOneLineForARangeHoweverItIsLaunched) {
  GemmProblem problem = small_problem();
  problem.m_range = dynamic(1, 300000);
  Context context(options());
  GemmArgs args = unread_operands();
  for (int i = 1; i <= 300; ++i) {
    args.m = i, args.batch = 1 + i % 7, args.lda = 64 + i, args.stride_b = 4096 + i;
    launch(context, problem, args);
  }
  EXPECT_THAT(lines(), ElementsAre(HasSubstr("1..300000")));
}

TEST_F(Record, HasOneLineForAllSizesOfGemmEx) {
  const Context context(options());
  const GemmArgs x = unread_operands();
  const float one = 1;
  for (std::int64_t i = 1; i <= 40; ++i) {
    EXPECT_EQ(ck_jit_gemm_strided_batched_ex(
                  context.get(), CK_JIT_OP_T, CK_JIT_OP_N, 3 * i, 50 - i, 7 * i, &one, x.a,
                  CK_JIT_F32, 8 * i, 5000 * i, x.b, CK_JIT_F32, 9 * i, 0, &one, x.d, CK_JIT_F32,
                  4 * i, 200 * i, i, CK_JIT_COMPUTE_32F, CK_JIT_GEMM_DEFAULT, nullptr),
              CK_JIT_CACHE_MISS);
  }
  EXPECT_EQ(lines().size(), 1U);
}

TEST_F(Record, CoversTheBucketsOfEveryLaunchAndASecondRunAddsNothing) {
  std::set<std::string> launched, recorded;
  const auto serve = [&] {
    Context context(options());
    std::mt19937 random(1);  // NOLINT(bugprone-random-generator-seed): both runs are the same
    for (int i = 0; i < 200; ++i) {
      GemmProblem problem = small_problem();
      const bool by_columns = random() % 2 == 0;
      if (by_columns) problem.d.layout = Layout::col_major;
      const auto size = static_cast<std::int64_t>(1 + random() % (2U << random() % 14));
      (by_columns ? problem.n : problem.m) = size;
      if (random() % 4 == 0) (by_columns ? problem.n_range : problem.m_range) = dynamic(1, size);
      if (random() % 4 == 0) problem.epilogue = "max(acc, 0)";
      launch(context, problem);
      add_buckets(problem, launched);
    }
    return lines();
  };
  const rig::Strings first = serve();
  for (const std::string& line : first) add_buckets(problem_in(line), recorded);
  EXPECT_EQ(recorded, launched);
  EXPECT_LE(first.size(), 2 * launched.size());
  EXPECT_EQ(serve(), first);
}

TEST_F(Record, IsSharedByRunsThatOverlap) {
  Context first(options()), second(options());
  launch(first, small_problem(128));
  launch(second);
  launch(first);
  launch(second, small_problem(128));
  EXPECT_THAT(lines(), ElementsAre(HasSubstr("128"), kSmallLine));
}

TEST_F(Record, IsRecognisedAsEditorsAndPeopleSaveIt) {
  for (const std::string& content : rig::Strings{
           kSmallLine,
           "\xef\xbb\xbf" + kSmallLine + "\r\n",
           "# ours\n\n{\"m\": \"1\n" + kSmallLine + "\n",
           "{\"dtype\":\"f16\", \"m\": 12, \"n\": 64, \"k\": 64}\n",
       }) {
    rig::write_file(path("seen"), content);
    EXPECT_THAT(run_once(), IsEmpty()) << content;
    EXPECT_EQ(rig::read_file(path("seen")), content);
  }
}

TEST_F(Record, LeavesEveryOtherFileUntouched) {
  for (const std::string& content : rig::Strings{
           "m,n,k,dtype\n1,2,3,f16\n",
           "# m,n,k,dtype\n1,2,3,f16",
           R"({"problems": [{"m": 1, "n": 2, "k": 3, "dtype": "f16"}]})",
           "{\n  \"m\": \"1\", \"n\": 2, \"k\": 3, \"dtype\": \"f16\"\n}\n",
           "{\"m\": \"1\",\n \"n\": 2, \"k\": 3, \"dtype\": \"f16\"}\n",
           "[\n" + kSmallLine + "\n]\n",
           "{\"model_type\": \"llama\"}\n",
           "rocblas-bench -f gemm -r f32_r -m 9 -n 9 -k 9\n",
           std::string(100000, '\0'),
           rig::read_file(warm(path("other.db"))),
       }) {
    rig::write_file(path("seen"), content);
    EXPECT_THAT(run_once(), ElementsAre(HasSubstr("is left untouched"))) << content.substr(0, 80);
    EXPECT_TRUE(rig::read_file(path("seen")) == content) << content.substr(0, 80);
  }
}

TEST_F(Record, DoesNotTakeThePlaceOfACacheThatIsYetToBeMade) {
  const std::vector<Option> both = {{"cache", path("k.db")}, {"record", path("./k.db")}};
  EXPECT_THAT(visit(both).messages, ElementsAre(HasSubstr("is the cache")));
  EXPECT_EQ(visit(both).user_cache_hits, 1U);
}

}  // namespace
}  // namespace ck_jit::runtime
