#include <ck_jit/ck_jit.hpp>

#include "tests/cache/earlier_tuning.hpp"
#include "tests/programs/shell.hpp"

namespace ck_jit::tools {
namespace {

using Warm = ShellWithRocm;
using WarmWithoutCompiling = Shell;

/// Three problems whose generic kernels are quick to compile.
const std::string kList = "m,n,k,dtype\n1,64,64,f16\n1,64,64,bf16\n1,64,64,f32\n";
const std::string kGeneric = "ck-jit-warm --arch gfx942 --generic --json list.csv ";

TEST_F(Warm, StoresEachTargetsKernelsOnce) {
  write("list.csv", "m,n,k,dtype\n4,64,64,f16\n5,64,64,f16\n");
  const std::string warm = "ck-jit-warm --arch gfx942,gfx1100 --cache k.db --json ";
  const Result dry = run(warm + "--dry-run list.csv");
  EXPECT_EQ(dry.status, 0);
  // The two problems share their kernels: on each target a generic one, and a few for their band.
  const auto kernels = run(warm + "--dry-run -m 4 -n 64 -k 64 --dtype f16").number("missing");
  EXPECT_GE(kernels, 4);
  EXPECT_EQ(dry.number("missing"), kernels);
  EXPECT_EQ(run(warm + "--check list.csv").status, 1);
  EXPECT_FALSE(exists("k.db"));

  const Result first = run(warm + "list.csv");
  EXPECT_EQ(first.status, 0) << first.errors;
  EXPECT_THAT(first.out,
              HasSubstr(fmt::format(
                  R"("problems":2,"kernels":{0},"compiled":{0},"cached":0,"failed":0)", kernels)));
  EXPECT_EQ(first.errors, "");

  const Result second = run("ROCM_PATH=/nonexistent " + warm + "- <list.csv");
  EXPECT_EQ(second.status, 0) << second.errors;
  EXPECT_THAT(second.out, HasSubstr(fmt::format(R"("compiled":0,"cached":{})", kernels)));
  EXPECT_EQ(run(warm + "--check list.csv").status, 0);

  const Result again = run("ck-jit-warm --arch gfx90a --cache new.db --dry-run --json k.db");
  EXPECT_EQ(again.number("problems"), 2) << again.errors;
}

TEST_F(Warm, FindsItsHelperAfterItsOwnFileWasReplaced) {
  write("list.csv", kList);
  const Result result = run(R"sh(own=$(command -v ck-jit-warm) &&
      cp "$own" "${own%/*}/../libexec/ck_jit/ck-jit-helper" . && exec 3<ck-jit-warm && rm ck-jit-warm &&
      /proc/self/fd/3 --arch gfx942 --generic --json --cache k.db list.csv)sh");
  EXPECT_EQ(result.number("compiled"), 3) << result.errors;
}

TEST_F(Warm, FillsAFoldersCacheAndHonoursTheUmask) {
  const Result result =
      run("set -e; umask 002; mkdir folder; ck-jit-warm --arch gfx942 --generic --cache folder "
          "-m1 -n8 -k8 --dtype f16\n"
          "ck-jit cache export folder -o a.db; ck-jit cache merge -o b.db folder\n"
          "umask 077; ck-jit cache export folder -o c.db\n"
          "stat -c %a folder/kernels-v1.db a.db b.db c.db | xargs");
  EXPECT_THAT(result.out, HasSubstr("664 664 664 600")) << result.errors;
}

TEST_F(Warm, CarriesAnotherReleasesTuningOver) {
  const GemmProblem problem = codegen::from_text("m=4; n=64; k=64; dtype=f16");
  const std::string first = cache::ranked_tile("gfx942", problem, 3),
                    second = cache::ranked_tile("gfx942", problem, 4);
  cache::put_earlier_tuning(path("old.db"), "gfx942", "a card/304", problem, first);
  cache::put_earlier_tuning(path("old.db"), "gfx942", "b card/80", problem, "no tile of today");
  cache::put_earlier_tuning(path("old.db"), "gfx908", "c card/120", problem, first);
  const std::string warm = "ck-jit-warm --arch gfx942 --cache ";
  const Result result = run(warm + "new.db old.db");
  EXPECT_EQ(result.status, 0) << result.errors;
  EXPECT_THAT(result.errors,
              testing::AllOf(HasSubstr("b card/80"), HasSubstr("left out 1 tuning")));
  EXPECT_THAT(cache::tuned_tiles(path("new.db")), testing::ElementsAre(first));

  cache::put_earlier_tuning(path("later.db"), "gfx942", "a card/304", problem, second, 2000);
  EXPECT_EQ(run(warm + "new.db --check later.db").status, 1);
  EXPECT_EQ(run(warm + "new.db later.db && " + warm + "new.db --check old.db later.db").status, 0);
  EXPECT_THAT(cache::tuned_tiles(path("new.db")), testing::ElementsAre(second));

  EXPECT_EQ(run(warm + "later.db -m 4 -n 64 -k 64 --dtype f16").status, 0);
  EXPECT_THAT(cache::tuned_tiles(path("later.db")), testing::ElementsAre(second));
}

TEST_F(Warm, CheckPassesOnlyWhatIsPinned) {
  const std::string warm = "ck-jit-warm --arch gfx942 --generic --json -m1 -n8 -k8 --dtype f16 ";
  ASSERT_EQ(run(warm + "--cache made.db").status, 0);
  cache::File(path("made.db"), cache::Access::read).for_each([&](cache::Row row) {
    row.entry.pinned = false;
    cache::File(path("own.db"), cache::Access::create).store(row.entry);
  });
  EXPECT_EQ(run(warm + "--check").status, 1);
  EXPECT_EQ(run("ROCM_PATH=/nonexistent " + warm).number("cached"), 1);
  EXPECT_EQ(run("ck-jit cache prune --max-size 1 && " + warm + "--check").status, 0);
}

TEST_F(Warm, RefusesAnUnknownTargetBeforeItStoresAnything) {
  write("list.csv", kList);
  const Result result = run("ck-jit-warm --arch gfx942,gfx9999 --cache k.db list.csv");
  EXPECT_EQ(result.status, 2);
  EXPECT_THAT(result.errors, HasSubstr("gfx9999"));
  EXPECT_FALSE(exists("k.db"));
}

TEST_F(Warm, GoesOnAfterAKernelFails) {
  write("list.csv", kList);
  const Result result = run("HIPRTC_COMPILE_OPTIONS_APPEND=--no-such-flag " + kGeneric + "-j 1");
  EXPECT_EQ(result.status, 1);
  EXPECT_EQ(result.number("failed"), 3);
  EXPECT_THAT(result.errors, HasSubstr("list.csv:4: "));
}

TEST_F(Warm, KeepsWhatWasFinishedBeforeCtrlC) {
  write("list.csv", kList + "1,64,64,i8\n1,64,64,f64\n1,64,64,f8e4m3\n");
  // Job control gives the run a process group, which a terminal's Ctrl-C goes to as a whole.
  const Result stopped = run("set -m; " + kGeneric + "-j 1 & until " + kGeneric +
                             "--check | grep -q '\"cached\":[1-9]' || ! kill -0 $!; do sleep 0.02; "
                             "done; kill -INT -- -$!; set +m; wait $!");
  EXPECT_EQ(stopped.status, 130) << stopped.errors;
  EXPECT_EQ(stopped.number("failed"), 0);
  const Result rest = run(kGeneric + "--check");
  EXPECT_GE(rest.number("cached"), stopped.number("compiled"));
  EXPECT_GT(rest.number("missing"), 0);
  EXPECT_EQ(run(kGeneric).number("compiled"), rest.number("missing"));
}

TEST_F(Warm, ShardsUnderMpirunMergeIntoASingleRunsBytes) {
  if (run("command -v mpirun").status != 0) GTEST_SKIP() << "mpirun is not installed";
  write("list.csv", kList);
  const Result ranks =
      run("export OMPI_ALLOW_RUN_AS_ROOT=1 OMPI_ALLOW_RUN_AS_ROOT_CONFIRM=1 "
          "OMPI_MCA_plm_rsh_agent=false "
          "OMPI_MCA_rmaps_base_oversubscribe=1 OMPI_MCA_oob_tcp_if_include=lo\n"
          "mpirun -n 2 " +
          kGeneric + "--shard auto --cache k.db");
  ASSERT_EQ(ranks.status, 0) << ranks.errors;
  EXPECT_THAT(ranks.out, testing::AllOf(HasSubstr("\"compiled\":1"), HasSubstr("\"compiled\":2")));

  const Result joined =
      run("set -e; ck-jit cache merge --cache merged.db k.db.shard1 k.db.shard0\n" + kGeneric +
          "--cache single.db\n"
          "ck-jit cache export merged.db -o a; ck-jit cache export single.db -o b");
  ASSERT_EQ(joined.status, 0) << joined.errors;
  EXPECT_TRUE(read("a") == read("b"));
}

TEST_F(Warm, DrawsABarOnATerminal) {
  if (run("command -v script").status != 0) GTEST_SKIP() << "script is not installed";
  const Result result =
      run("TERM=xterm script -qec 'ck-jit-warm --arch gfx942 --generic -m 1 -n 8 -k 8 --dtype f16' "
          "/dev/null");
  EXPECT_THAT(result.out, HasSubstr("] 0/1 kernels"));
}

TEST_F(WarmWithoutCompiling, BadInputIsStatus2AndStoresNothing) {
  write("list.csv", kList + "1,64,-3,f16\n");
  write("good.csv", kList);
  for (const auto& [arguments, cause] : std::vector<std::pair<std::string, std::string>>{
           {"list.csv", "list.csv:5: k is -3"},
           {"absent.csv", "absent.csv: No such file"},
           {".", "Is a directory"},
           {"", "no problem was given"},
           {"--jobs 0 good.csv", "--jobs"},
           {"--shard 2/2 good.csv", "no shard 2 of 2"},
           {"--tokens 1..8 good.csv", "config.json"},
           {"--no-such-flag good.csv", "--no-such-flag"}}) {
    const Result result = run("ck-jit-warm --arch gfx942 --cache k.db " + arguments);
    EXPECT_EQ(result.status, 2) << arguments;
    EXPECT_THAT(result.errors, HasSubstr(cause));
    EXPECT_FALSE(exists("k.db"));
  }
  EXPECT_EQ(run("ck-jit-warm --arch gfx942 --cache list.csv good.csv").status, 2);
  EXPECT_EQ(read("list.csv"), kList + "1,64,-3,f16\n");
}

TEST_F(WarmWithoutCompiling, GuessesNoTarget) {
  if (run("ck-jit info --json").number("count") != 0) GTEST_SKIP() << "there is a GPU";
  const Result result = run("ck-jit-warm $EXAMPLES/llama3-8b.csv");
  EXPECT_EQ(result.status, 2);
  EXPECT_THAT(result.errors, HasSubstr("no --arch was given and no GPU was found"));
}

TEST_F(WarmWithoutCompiling, FindsTheExamplesListWithinItsModel) {
  const std::string model =
      "ck-jit-warm --arch gfx942 --dry-run --json --tokens 1..8192 $EXAMPLES/llama3-8b ";
  const Result alone = run(model), both = run(model + "$EXAMPLES/llama3-8b.csv");
  EXPECT_EQ(alone.number("problems"), 7) << alone.errors;
  EXPECT_EQ(both.number("problems"), 7);
  EXPECT_EQ(both.number("kernels"), alone.number("kernels"));
}

/// From a live application's record to a deployment that never compiles.
TEST_F(Shell, ARecordedRunWarmsACacheThatAlwaysHits) {
  const std::string application =
      "ck-jit verify --device sim:gfx942 -m 5 -n 24 -k 32 --dtype f16 --lda 40 --batch 2 "
      "--epilogue 'relu(acc + bias[n])' --operand-types bias:f32";
  ASSERT_EQ(run("CK_JIT_RECORD=seen CK_JIT_CACHE=off " + application + " --quick").status, 0);
  EXPECT_THAT(run("ck-jit-warm --arch sim:gfx942 --dry-run seen").out,
              HasSubstr("m=5; n=24; k=32; dtype=f16; layout=rcr; batch=2; lda=40; "
                        "epilogue=relu(acc + bias[n]); operand_types=bias:f32"));
  EXPECT_EQ(run("CK_JIT_ON_MISS=fail " + application).status, 1);
  ASSERT_EQ(run("ck-jit-warm --arch sim:gfx942 seen").status, 0);
  const Result deployed = run("CK_JIT_ON_MISS=fail " + application);
  EXPECT_EQ(deployed.status, 0) << deployed.out;
}

TEST_F(Shell, ABlasLogWithDynamicSizesWarmsWhatGemmExAsksFor) {
  const Context context{
      {"device", "sim:gfx942"}, {"cache", "off"}, {"on_miss", "fail"}, {"record", path("seen")}};
  float x[64] = {1}, d[64] = {};
  ASSERT_EQ(ck_jit_gemm_ex(context.get(), CK_JIT_OP_T, CK_JIT_OP_N, 5, 6, 7, x, x, CK_JIT_F32, 7, x,
                           CK_JIT_F32, 7, x, d, CK_JIT_F32, 5, CK_JIT_COMPUTE_32F,
                           CK_JIT_GEMM_DEFAULT, nullptr),
            CK_JIT_CACHE_MISS);
  write("log",
        "rocblas-bench -f gemm -r f32_r --transposeA T --transposeB N -m 1536 -n 16 -k 64\n"
        "rocblas-bench -f gemm -r f32_r --transposeA T --transposeB N -m 9 -n 9 -k 9\n");
  const auto kernels = [&](const std::string& input) {
    return run("ck-jit-warm --arch gfx942 --dry-run " + input + " | grep -o 'gemm_[^ ]*' | sort")
        .out;
  };
  EXPECT_THAT(kernels("seen"), HasSubstr("_mX_nX_kX_"));
  EXPECT_EQ(kernels("--dynamic log"), kernels("seen"));
}

}  // namespace
}  // namespace ck_jit::tools
