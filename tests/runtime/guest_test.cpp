// The library inside other people's processes.
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

#include <filesystem>
#include <future>
#include <sstream>

#include "src/compiler/helper_process.hpp"
#include "tests/runtime/fixture.hpp"

namespace ck_jit::runtime {
namespace {

namespace fs = std::filesystem;

struct Guest : OnMockHip {
  int run_program(const rig::Strings& command) {
    const int status = rig::Child(command, path("output")).wait();
    output = rig::read_file(path("output"));
    return status;
  }
  std::string output;
};

TEST_F(Guest, NothingHappensAtLoadTime) {
  EXPECT_EQ(run_program({CK_JIT_GUEST, "nothing"}), 0);
  EXPECT_THAT(rig::list_folder(path("")), ElementsAre("output", "tmp"));
}

TEST_F(Guest, ExportsOnlyItsApiAndLinksNoVendorsLibrary) {
  ASSERT_EQ(
      run_program({"nm", "--dynamic", "--defined-only", "--format=just-symbols", CK_JIT_LIBRARY}),
      0);
  EXPECT_THAT(output, HasSubstr("ck_jit_gemm_plan_run"));
  std::istringstream symbols(output);
  for (std::string symbol; symbols >> symbol;) {
    EXPECT_THAT(symbol, testing::StartsWith("ck_jit_"));
  }
  ASSERT_EQ(run_program({"readelf", "--dynamic", CK_JIT_LIBRARY}), 0);
  for (const char* name : {"libamd", "libhip", "libLLVM", "libcuda", "libnvrtc"})
    EXPECT_THAT(output, Not(HasSubstr(name)));
}

TEST_F(Guest, ASecondProcessCompilesNothingAndBothAreSilent) {
  EXPECT_EQ(run_program({CK_JIT_GUEST, "multiply"}), 0);
  EXPECT_EQ(output, "compiles 1\n");
  set_variable("CK_JIT_HELPER", path("none"));
  EXPECT_EQ(run_program({CK_JIT_GUEST, "multiply"}), 0);
  EXPECT_EQ(output, "compiles 0\n");
}

TEST_F(Guest, TheLogNamesTheRuntimeAndTheCompiler) {
  set_variable("CK_JIT_LOG", "info");
  EXPECT_EQ(run_program({CK_JIT_GUEST, "multiply"}), 0);
  EXPECT_THAT(output, AllOf(HasSubstr("mock_rocm/lib/libamdhip64"), HasSubstr("libamd_comgr"),
                            HasSubstr("ck_jit: compiled gemm_f16")));
}

TEST_F(Guest, AMovedInstallationFindsItsHelperAndItsPreWarmedFiles) {
  fs::create_directories(path("prefix/" CK_JIT_LIBDIR));
  fs::create_directories(path("prefix/libexec/ck_jit"));
  fs::copy_file(CK_JIT_LIBRARY, path("prefix/" CK_JIT_LIBDIR "/libck_jit.so.0"));
  set_variable("LD_LIBRARY_PATH",
               path("prefix/" CK_JIT_LIBDIR) + ":" + environment("LD_LIBRARY_PATH"));
  set_variable("CK_JIT_CACHE", "off");
  set_variable("LC_ALL", "C.UTF-8");
  EXPECT_EQ(run_program({CK_JIT_GUEST, "multiply"}), 1);
  EXPECT_THAT(output, HasSubstr(path("prefix/libexec/ck_jit")));

  fs::copy_file(find_helper(""), path("prefix/libexec/ck_jit/ck-jit-helper"));
  run_program({CK_JIT_GUEST, "multiply"});
  EXPECT_EQ(output, "compiles 1\n");
  warm(path("prefix/share/ck_jit/model.db"));
  run_program({CK_JIT_GUEST, "multiply"});
  EXPECT_EQ(output, "compiles 0\n");
}

TEST_F(Guest, AnotherLlvmAndSqliteInTheHostDoNoHarm) {
  const auto libraries = matching_paths(distribution_library_folders()[0], "/libLLVM-*.so*");
  if (libraries.empty() || rig::kSanitized) GTEST_SKIP() << "no LLVM can be preloaded";
  // conda-forge's ROCm brings a SQLite of its own, which needs its C++ runtime.
  const std::string rocm =
      folder_of(Compiler().installation(codegen::Toolchain::hiprtc).files.at(0));
  set_variable("LD_PRELOAD", libraries.back() + ":" + library_in(rocm, "libstdc++") + ":" +
                                 library_in(rocm, "libsqlite3"));
  EXPECT_EQ(run_program({CK_JIT_GUEST, "multiply"}), 0);
  EXPECT_EQ(output, "compiles 1\n");
}

TEST_F(Guest, AWarmCallNeitherAllocatesNorCallsTheSystem) {
  EXPECT_EQ(run_program({CK_JIT_GUEST, "warm"}), 0) << "1: it allocated; 3: it made a system call\n"
                                                    << output;
}

TEST_F(Guest, ExitInTheMiddleOfACompileLeavesNothingBehind) {
  prctl(PR_SET_CHILD_SUBREAPER, 1);  // orphans come to us
  const int runs = rig::kSanitized ? 20 : 200;
  for (int run = 0; run < runs; ++run) {
    const int microseconds = run % 20 == 19 ? 1500 * run : 20 * run;
    ASSERT_EQ(run_program({CK_JIT_GUEST, "exit", std::to_string(microseconds)}), 0) << output;
    ASSERT_EQ(output, "");
    ASSERT_THAT(rig::children_of(getpid()), IsEmpty());
    ASSERT_THAT(rig::list_folder(path("tmp")), IsEmpty());
  }
  prctl(PR_SET_CHILD_SUBREAPER, 0);
  EXPECT_EQ(visit().user_cache_hits, 1U);
}

TEST_F(Guest, AHelperEndsWithAHostThatIsKilled) {
  prctl(PR_SET_CHILD_SUBREAPER, 1);
  {
    const rig::Child host([&] {
      Context context;
      run(context);
      rig::write_file(path("compiled"), "");
      return pause();
    });
    ASSERT_TRUE(rig::eventually([&] { return is_file(path("compiled")); }));
  }
  EXPECT_GT(wait(nullptr), 0);
  prctl(PR_SET_CHILD_SUBREAPER, 0);
  EXPECT_THAT(rig::list_folder(path("tmp")), IsEmpty());
}

TEST_F(Guest, AChildForkedDuringACompileGoesItsOwnWay) {
  const std::size_t descriptors = rig::list_folder("/proc/self/fd").size();
  Context context{{"helper", gated_helper("gate")}};
  prefetch(context, {small_problem()});
  ASSERT_TRUE(rig::eventually([&] { return is_file(path("gate.waiting")); }));
  rig::Child child([&] {
    if (rig::list_folder("/proc/self/fd").size() != descriptors) return 2;
    context.wait();  // for nothing: the work is the parent's
    rig::write_file(path("gate.open"), "");
    run(context);  // the very kernel that the parent has claimed
    const bool shared = context.counters().compiles == 0;
    run(context, small_problem(128));
    context = Context();
    return shared ? 0 : 3;
  });
  EXPECT_EQ(child.wait(), 0);
  context.wait();
  EXPECT_EQ(visit({}, small_problem(128)).user_cache_hits, 1U);
}

TEST_F(Guest, ForkingWhileAnotherThreadReadsTheCacheNeverDeadlocks) {
  visit();
  std::atomic<bool> done{false};
  const auto hit = [] {
    Context context;
    gemm(context, small_problem(), unread_operands());
    return context.counters().user_cache_hits == 1 ? 0 : 1;
  };
  mock_hip::controls().keep_launches = false;  // the mock's own lock is not safe to fork with
  auto reader = std::async(std::launch::async, [&] {
    while (!done) hit();
  });
  // A sanitizer's allocator is not safe to fork with either.
  for (int i = 0; i < 100 && !rig::kSanitized; ++i) EXPECT_EQ(rig::Child(hit).wait(), 0);
  done = true;
  reader.get();
  mock_hip::controls().keep_launches = true;
}

}  // namespace
}  // namespace ck_jit::runtime
