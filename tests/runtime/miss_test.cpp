// What happens on a miss, alone and in company.
#include <csignal>
#include <future>

#include "tests/runtime/fixture.hpp"

namespace ck_jit::runtime {
namespace {

struct Miss : OnMockHip {
  /// Leaves only the generic kernel in the user's cache.
  void cache_generic() {
    warm(default_cache());
    rig::run_sql(default_cache(), "DELETE FROM entries WHERE name NOT LIKE '%generic'");
  }
  bool reaches_gate() {
    return rig::eventually([&] { return is_file(path("gate.waiting")); });
  }
  void open_gate() { rig::write_file(path("gate.open"), ""); }

  /// A process that has claimed the small problem's kernel, and whose compiler never gets going.
  int own_forever() {
    visit({{"helper", gated_helper("gate")}});
    return 0;
  }
};

TEST_F(Miss, FailHasItsOwnStatusAndNamesTheProblem) {
  Context context{{"on_miss", "fail"}, {"record", path("seen.jsonl")}};
  EXPECT_THAT([&] { run(context); }, FailsWith(Status::cache_miss, "m=16; n=64; k=64; dtype=f16"));
  EXPECT_THAT([&] { plan(context, small_problem()); },
              FailsWith(Status::cache_miss, "ck-jit-warm"));
  EXPECT_EQ(rig::read_file(path("seen.jsonl")),
            R"({"m": "16", "n": "64", "k": "64", "dtype": "f16", "layout": "rcr"})"
            "\n");
  warm(default_cache());
  run(context);
  EXPECT_EQ(context.counters().compiles, 0U);
}

TEST_F(Miss, APreWarmedRangeAlwaysHits) {
  GemmProblem problem = small_problem(576);
  problem.k = 7168;
  problem.m_range = dynamic(1, 16384);
  EXPECT_LE(codegen::list_kernels(codegen::parse_target("gfx942"), problem).size(), 16U);
  Context context{{"system_cache", warm(path("range.db"), "gfx942", problem)}, {"on_miss", "fail"}};
  problem.m_range = {};
  GemmArgs misaligned = unread_operands();
  misaligned.a = reinterpret_cast<void*>(0x10000002);
  for (problem.m = 1; problem.m <= 16384; problem.m += rig::kSanitized ? 7 : 1) {
    run(context, problem);
    run(context, problem, misaligned);
  }
  EXPECT_EQ(context.counters().misses, 0U);
}

TEST_F(Miss, GenericNeverCompiles) {
  EXPECT_THAT([] { visit({{"on_miss", "generic"}}); }, FailsWith(Status::cache_miss, "generic"));
  cache_generic();
  Context context{{"on_miss", "generic"}};
  EXPECT_EQ(run(context).module, run(context, small_problem(128)).module);
  run(context);
  context.wait();
  const Counters counters = context.counters();
  EXPECT_THAT((std::vector{counters.compiles, counters.misses, counters.fallbacks}),
              ElementsAre(0, 2, 3));
}

TEST_F(Miss, BackgroundSwitchesWhenReadyButAPlanNeverDoes) {
  cache_generic();
  Context context{{"on_miss", "background"}, {"helper", gated_helper("gate")}};
  const void* generic = run(context).module;
  const GemmPlan early = plan(context, small_problem());
  EXPECT_EQ(run(context).module, generic);
  open_gate();
  context.wait();
  EXPECT_NE(run(context).module, generic);
  early.run(unread_operands());
  EXPECT_EQ(mock_hip::take_launches().at(0).module, generic);
  EXPECT_EQ(context.counters().compiles, 1U);
}

TEST_F(Miss, BackgroundWaitsForAGenericKernelThatIsNotCached) {
  Context context{{"on_miss", "background"}};
  run(context);
  context.wait();
  EXPECT_EQ(context.counters().compiles, 2U);
}

TEST_F(Miss, AFailureInTheBackgroundWarnsOnceAndTheProductGoesOn) {
  cache_generic();
  WatchedContext context{{"on_miss", "background"}, {"helper", helper("crash", "kill -SEGV $$")}};
  run(context);
  EXPECT_THAT([&] { context.wait(); }, FailsWith(Status::compile_failed, "signal 11"));
  run(context);
  context.wait();
  EXPECT_THAT(context.warnings(), ElementsAre(HasSubstr("generic kernel stays")));
}

TEST_F(Miss, PrefetchReturnsAtOnceAndFillsTheCache) {
  Context context{{"helper", gated_helper("gate")}};
  prefetch(context, {small_problem(), small_problem(128)});
  open_gate();
  context.wait();
  EXPECT_EQ(context.counters().compiles, 3U);
  run(context);
  EXPECT_EQ(context.counters().compiles, 3U);
  EXPECT_EQ(visit({}, small_problem(128)).user_cache_hits, 1U);
}

TEST_F(Miss, DestroyingAContextAbandonsItsWork) {
  {
    Context context{{"helper", gated_helper("gate")}};
    prefetch(context, {small_problem(), small_problem(128), small_problem(192)});
    ASSERT_TRUE(reaches_gate());
  }
  EXPECT_THAT(rig::children_of(getpid()), IsEmpty());
  EXPECT_THAT(rig::list_folder(path("tmp")), IsEmpty());
}

TEST_F(Miss, AFailedCompileIsNeitherStoredNorRetriedOnEveryCall) {
  Context context{{"helper", helper("crash", R"(echo >> "$0.starts"; kill -SEGV $$)")}};
  for (int call = 0; call < 5; ++call) {
    EXPECT_THAT([&] { run(context); }, FailsWith(Status::compile_failed, "crashed"));
  }
  EXPECT_EQ(rig::read_file(path("crash.starts")), "\n");
  EXPECT_EQ(context.counters().failed_compiles, 1U);
  EXPECT_THAT(WarmFile(default_cache()).problems(), IsEmpty());
}

TEST_F(Miss, AMissingRocmNamesTheRemedy) {
  EXPECT_THAT([&] { visit({{"rocm_path", path("nowhere")}}); },
              AllOf(FailsWith(Status::no_compiler, path("nowhere/lib")),
                    FailsWith(Status::no_compiler, "set ROCM_PATH")));
}

TEST_F(Miss, AHitNeverWaitsBehindACompile) {
  visit({}, small_problem(128));
  Context context{{"helper", gated_helper("gate")}};
  auto cold =
      std::async(std::launch::async, [&] { gemm(context, small_problem(), unread_operands()); });
  ASSERT_TRUE(reaches_gate());
  run(context, small_problem(128));
  run(context, small_problem(128));
  EXPECT_EQ(context.counters().compiles, 0U);
  open_gate();
  cold.get();
}

TEST_F(Miss, ADeadOwnerIsReplacedWithoutATimeout) {
  rig::Child owner([&] { return own_forever(); });
  ASSERT_TRUE(reaches_gate());
  auto waiter = std::async(std::launch::async, [] { return visit({{"lock_timeout", "1e6"}}); });
  EXPECT_EQ(waiter.wait_for(std::chrono::seconds(1)), std::future_status::timeout);
  kill(owner.pid(), SIGKILL);
  const Visit result = waiter.get();
  EXPECT_EQ(result.compiles, 1U);
  EXPECT_GT(result.wait_seconds, 0);
}

TEST_F(Miss, AStuckOwnerIsPassedAfterABoundedWait) {
  const rig::Child owner([&] { return own_forever(); });
  ASSERT_TRUE(reaches_gate());
  kill(owner.pid(), SIGSTOP);
  EXPECT_EQ(visit({{"lock_timeout", "0.2"}}).compiles, 1U);
  EXPECT_EQ(visit().user_cache_hits, 1U);
}

TEST_F(Miss, TheRecordGrowsAcrossRunsAndHoldsTheLaunchesOwnSizes) {
  rig::write_file(path("seen"), R"({"m": "1)");  // a writer was killed here
  GemmProblem ranged = small_problem();
  ranged.m_range = dynamic(1, 8192);
  ranged.b.ld = 72;
  GemmArgs larger = unread_operands();
  larger.m = 700, larger.lda = 80;
  for (const GemmProblem& problem : {small_problem(), ranged}) {
    Context context{{"on_miss", "fail"}, {"record", path("seen")}};
    for (int call = 0; call < 3; ++call) EXPECT_THROW(run(context, problem, larger), Error);
  }
  EXPECT_EQ(rig::read_file(path("seen")), R"({"m": "1
{"m": "700", "n": "64", "k": "64", "dtype": "f16", "layout": "rcr", "lda": "80"}
{"m": "700 in 1..8192", "n": "64", "k": "64", "dtype": "f16", "layout": "rcr", "lda": "80", "ldb": "72"}
)");
  EXPECT_THAT(visit({{"record", path("no/folder")}}).messages,
              ElementsAre(HasSubstr("CK_JIT_RECORD")));
}

}  // namespace
}  // namespace ck_jit::runtime
