#include "tests/programs/shell.hpp"

namespace ck_jit::tools {
namespace {

using Inspect = ShellWithRocm;

TEST_F(Inspect, ShowsAKernelAndSavesItsCodeObject) {
  const Result result =
      run("ck-jit inspect --arch gfx942 -m 64 -n 64 -k 256 --dtype half --source --disassembly -o "
          "k.co");
  EXPECT_EQ(result.status, 0) << result.errors;
  for (const char* part : {"\ntile ", "\nvgprs ", "__builtin_amdgcn_mfma", "v_mfma_f32"}) {
    EXPECT_NE(result.out.find(part), std::string::npos) << part;
  }
  EXPECT_EQ(read("k.co").substr(0, 4), "\177ELF");
}

TEST_F(Inspect, GivesAListOneRowAKernel) {
  write("list.csv", "label,m,n,k\nfirst,4,64,64\nsecond,4,32,64\n");
  const std::string inspect = "ck-jit inspect --arch gfx1100 --dtype f16 list.csv ";
  EXPECT_THAT(run(inspect).out,
              testing::MatchesRegex("label [^\n]*\nfirst [^\n]*\nsecond [^\n]*\n"));
  EXPECT_THAT(run(inspect + "-o k.co").errors, HasSubstr("there are 2"));
}

TEST_F(Shell, AWideTableGoesOnBelow) {
  const std::string warm = "ck-jit-warm --arch gfx942 --dry-run -m 4 -n 64 -k 64 --dtype f16";
  EXPECT_THAT(run(warm).out, testing::StartsWith("state "));
  const std::string narrow = run("COLUMNS=90 " + warm).out;
  EXPECT_THAT(narrow, testing::MatchesRegex("#  state .*\n\n#  .*problem\n1  .*m=4; n=64.*"));
  EXPECT_LE(std::stoi(run("COLUMNS=90 " + warm + " | head -n -1 | wc -L").out), 90);
}

TEST_F(Shell, ASingleCountOfTokensSaysWhatItCovers) {
  const std::string warm = "ck-jit-warm --arch gfx942 --dry-run $EXAMPLES/llama3-8b --tokens ";
  EXPECT_THAT(run(warm + "64").errors, HasSubstr("--tokens 1..64 covers every count"));
  EXPECT_EQ(run(warm + "1..64").errors, "");
}

TEST_F(Shell, BenchReportsWhatItMeasuredInItsTime) {
  write("list.csv", "m,n,k,dtype\n4,8,8,f32\n5,8,8,f32\n");
  const Result result =
      run("ck-jit bench --device sim:gfx942 --rounds 1 --seconds 0.001 --json list.csv");
  EXPECT_EQ(result.status, 0) << result.errors;
  EXPECT_EQ(result.number("m"), 4);
  EXPECT_EQ(result.number("unmeasured"), 1);
}

TEST_F(Shell, BenchTakesTheLabelsInTurnIfItsTimeIsLimited) {
  write("list.csv", "label,m,n,k,dtype\na,4,8,8,f32\na,5,8,8,f32\nb,6,8,8,f32\n");
  const Result result =
      run("ck-jit bench --device sim:gfx942 --rounds 1 --seconds 1000 --json list.csv");
  EXPECT_THAT(result.out, testing::ContainsRegex(R"("m": 4.*"m": 6.*"m": 5)"));
}

TEST_F(Shell, AReportHasAPageAndWhatTheFitterReads) {
  write("list.csv", "label,m,n,k,dtype,epilogue\n<b>,4,8,8,f32,acc < 0 ? 0 : acc\n");
  const std::string report = "ck-jit report --device sim:gfx942 list.csv";
  ASSERT_EQ(run(report + " && " + report + " --seconds 0").status, 0);
  const Result json = run("cat ck_jit-report.json");
  EXPECT_EQ(json.number("unmeasured"), 0);
  EXPECT_THAT(json.out, testing::AllOf(HasSubstr("\"estimate_us\""), HasSubstr("\"ok\": true"),
                                       HasSubstr("\"stopped_in\": null")));
  EXPECT_THAT(
      read("ck_jit-report.html"),
      testing::AllOf(HasSubstr("<svg"), HasSubstr("<h3>&lt;b&gt;"), HasSubstr("acc &lt; 0")));
}

TEST_F(Shell, AReportNamesNoFolderAndReplacesOnlyAReport) {
  write("home of me/helper", "#!/bin/sh\necho \"$0: broken\" >&2; exit 1\n");
  const std::string report = "ck-jit report --device sim:gfx942 -m 4 -n 8 -k 8 --dtype f32 -o ";
  EXPECT_EQ(
      run("chmod +x home*/helper; CK_JIT_HELPER=$(echo $PWD/home*/helper) " + report + "r").status,
      1);
  for (const char* name : {"r.json", "r.html"}) {
    EXPECT_THAT(read(name), HasSubstr("helper: broken"));
    EXPECT_THAT(read(name), testing::Not(HasSubstr("of me")));
  }
  write("config.json", "{}");
  EXPECT_EQ(run(report + "config").status, 2);
  EXPECT_EQ(read("config.json"), "{}");
}

TEST_F(Shell, WordsAreCompleted) {
  EXPECT_EQ(run("ck-jit --complete re").out, "report\n");
  EXPECT_EQ(run("ck-jit --complete bench --peer ro").out, "rocblas\n");
  EXPECT_EQ(run("ck-jit --complete verify --out-dtype b").out, "bf16\n");
  EXPECT_EQ(run("ck-jit-warm --complete --json --out-").out, "--out-dtype\n--out-channels\n");
  EXPECT_EQ(run("ck-jit-warm --complete --arch gfx942,gfx95").out, "gfx942,gfx950\n");
  EXPECT_EQ(run("ck-jit --complete cache stats --cache ''; ck-jit --complete run -- ls --h").out,
            "");
}

TEST_F(Inspect, ReplacesNothingButACodeObject) {
  write("list.csv", "m,n,k,dtype\n4,64,64,f16\n");
  write("other.csv", "m,n,k\n");
  ASSERT_EQ(run("touch empty; ck-jit cache merge -o k.db empty; ln -s list.csv link").status, 0);
  const std::string inspect = "ck-jit inspect --arch gfx908 --generic list.csv -o ";
  for (const char* name : {"list.csv", "link", "other.csv", "k.db"}) {
    const std::string before = read(name);
    EXPECT_EQ(run(inspect + name).status, 2) << name;
    EXPECT_TRUE(read(name) == before) << name;
  }
  EXPECT_EQ(run(inspect + "empty && " + inspect + "empty").status, 0);
}

TEST_F(Shell, LookingMakesNoFolder) {
  const Result result = run(
      "set -e; mkdir home; export HOME=$PWD/home; unset CK_JIT_CACHE XDG_CACHE_HOME\n"
      "ck-jit info; for command in ls stats check prune; do ck-jit cache $command; done\n"
      "ck-jit cache export -o k.db; ck-jit-warm --arch gfx942 --dry-run -m1 -n8 -k8 --dtype f16");
  EXPECT_EQ(result.status, 0) << result.errors;
  EXPECT_THAT(result.out, HasSubstr("home/.cache/ck_jit/kernels-v1.db"));
  EXPECT_FALSE(exists("home/.cache"));
}

TEST_F(Shell, InfoSaysWhereItLookedForRocm) {
  const Result result = run("ROCM_PATH=/nonexistent ck-jit info --device sim:gfx90a");
  EXPECT_EQ(result.status, 0) << result.errors;
  EXPECT_THAT(result.out, HasSubstr("/nonexistent/lib"));
  EXPECT_THAT(result.out, HasSubstr("sim:gfx90a"));
}

TEST_F(Shell, VerifyTriesARangeAtEachBand) {
  const Result result =
      run("ck-jit verify --device sim:gfx1030 --quick --json -m 1..12 -n 5 -k 7 --dtype f32");
  EXPECT_EQ(result.status, 0) << result.out << result.errors;
  EXPECT_EQ(result.number("checked"), (1 + 9 + 12) * 5);
}

TEST_F(Shell, VerifysOwnSuitePasses) {
  if (runtime::environment("CK_JIT_TEST_ALL").empty()) GTEST_SKIP() << "only with tools/test --all";
  const Result result = run("ck-jit verify --device sim:gfx942");
  EXPECT_EQ(result.status, 0) << result.out << result.errors;
}

TEST_F(Shell, NoSubcommandIsBadUsage) {
  const Result result = run("ck-jit");
  EXPECT_EQ(result.status, 2);
  EXPECT_THAT(result.errors, HasSubstr("inspect"));
  EXPECT_EQ(run("ck-jit verfy").status, 2);
}

}  // namespace
}  // namespace ck_jit::tools
