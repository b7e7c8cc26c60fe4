// How a tuning result is found, and what becomes of it after an upgrade or when it is tuned again.
#include <sqlite3.h>

#include "src/ops/gemm/reference.hpp"
#include "src/run/choose.hpp"
#include "src/run/tune.hpp"
#include "tests/cache/earlier_tuning.hpp"
#include "tests/runtime/fixture.hpp"

namespace ck_jit::runtime {
namespace {

using cache::ranked_tile;
using cache::tuned_tiles;

std::unique_ptr<Engine> engine_with(const Options::Settings& settings = {}) {
  return std::make_unique<Engine>(Options::from_environment(settings));
}

struct AfterAnUpgrade : OnMockHip {
  void put_tuning(const std::string& tile) const {
    cache::put_earlier_tuning(default_cache(), "gfx942", engine_with()->current_device().model(),
                              small_problem(), tile);
  }

  static std::string chosen_tile() {
    const auto engine = engine_with({{"on_miss", "fail"}, {"log", "off"}});
    Family& family = family_of(*engine, codegen::Gemm(small_problem()));
    const int bucket = family.kernels->buckets(codegen::Gemm(small_problem())).at(0);
    return choose(*engine, family, bucket).front().kernel->variant();
  }

  const std::string winner = ranked_tile("gfx942", small_problem(), 5);
};

TEST_F(AfterAnUpgrade, TheWinnerIsCompiledAnewOnce) {
  put_tuning(winner);
  const Visit first = visit();
  EXPECT_EQ(first.compiles, 1U);
  EXPECT_THAT(first.messages, IsEmpty());
  EXPECT_EQ(visit().compiles, 0U);
  EXPECT_EQ(chosen_tile(), winner);
  for (const cache::Row& row : cache::File(default_cache(), cache::Access::read).tunings())
    EXPECT_EQ(row.entry.used, 1000);
}

TEST_F(AfterAnUpgrade, TheBackgroundCompilesItForTheNextContext) {
  put_tuning(winner);
  Context context{{"on_miss", "background"}};
  run(context);
  context.wait();
  EXPECT_EQ(chosen_tile(), winner);
}

TEST_F(AfterAnUpgrade, AWarmedProblemHitsWhereNothingCanBeCompiled) {
  put_tuning(winner);
  const std::string shipped = warm(path("shipped.db"));
  for (const Option& limit : {Option{"on_miss", "fail"}, Option{"rocm_path", path("no rocm")}}) {
    const Visit result = visit({{"system_cache", shipped}, limit});
    EXPECT_EQ(result.system_cache_hits, 1U);
    EXPECT_EQ(result.misses, 0U);
    EXPECT_THAT(result.messages, ElementsAre(HasSubstr("needs compiling anew")));
  }
}

TEST_F(AfterAnUpgrade, ATileThatIsNoCandidateIsPassedOver) {
  for (const char* tile : {"tiled_999x999x1_w1x1_s1", "a later loop's"}) {
    put_tuning(tile);
    EXPECT_THAT(visit().messages, ElementsAre(HasSubstr("Tune it again")));
    EXPECT_THAT(tuned_tiles(default_cache()), IsEmpty());
  }
}

/// Counts the databases that this process opens while it lives.
class Connections {
 public:
  Connections() { opened = 0, sqlite3_auto_extension(reinterpret_cast<void (*)()>(count)); }
  ~Connections() { sqlite3_reset_auto_extension(); }

  static inline std::atomic<int> opened;

 private:
  static int count(sqlite3*, char**, const sqlite3_api_routines*) { return ++opened, SQLITE_OK; }
};

using APlanOfManyBuckets = OnMockHip;

TEST_F(APlanOfManyBuckets, FindsItsTuningResultWithoutOpeningTheFileForEach) {
  GemmProblem one = small_problem(), all = small_problem();
  one.m_range = dynamic(one.m, one.m), one.n_range = dynamic(one.n, one.n);
  one.k_range = dynamic(one.k, one.k);
  all.m_range = all.n_range = all.k_range = dynamic();
  const auto engine = engine_with();
  const std::string winner = ranked_tile("gfx942", one, 5);
  cache::put_earlier_tuning(default_cache(), "gfx942", engine->current_device().model(), one,
                            winner);

  const codegen::Gemm problem(all);
  Family& family = family_of(*engine, problem);
  const std::vector<int> buckets = family.kernels->buckets(problem);
  ASSERT_GT(buckets.size(), 1000U);
  const Connections connections;
  missing_code(*engine, family, problem);
  EXPECT_THAT(Connections::opened.load(), AllOf(testing::Gt(0), testing::Lt(10)));

  std::vector<std::pair<int, std::string>> tuned;
  for (const int bucket : buckets) {
    const Slot& first = choose(*engine, family, bucket).front();
    if (first.tuned) tuned.emplace_back(bucket, first.kernel->variant());
  }
  const int own = family.kernels->buckets(codegen::Gemm(one)).at(0);
  EXPECT_THAT(tuned, ElementsAre(testing::Pair(own, winner)));
}

using TuningAgain = NeedsCompiler<codegen::Toolchain::host_clang>;

TEST_F(TuningAgain, TheStoredWinnerTakesPartWhateverTheBudget) {
  const auto engine = engine_with({{"device", "sim:gfx942"}});
  const std::string stored = ranked_tile("sim:gfx942", small_problem(), 5);
  const std::int64_t tomorrow = cache::now() + 86'400'000'000;
  cache::put_earlier_tuning(default_cache(), "sim:gfx942", engine->current_device().model(),
                            small_problem(), stored, tomorrow);
  const TunedBucket bucket =
      runtime::tune(*engine, codegen::Gemm(small_problem()), check::gemm_reference(), 1e-9).at(0);
  ASSERT_EQ(bucket.candidates.size(), 2U);
  EXPECT_EQ(bucket.candidates[1].variant, stored);
  EXPECT_LE(bucket.candidates[bucket.winner].seconds, bucket.candidates[1].seconds);
  EXPECT_THAT(tuned_tiles(default_cache()), ElementsAre(bucket.candidates[bucket.winner].variant));
  EXPECT_GT(cache::File(default_cache(), cache::Access::read).tunings().at(0).entry.used, tomorrow);
}

}  // namespace
}  // namespace ck_jit::runtime
