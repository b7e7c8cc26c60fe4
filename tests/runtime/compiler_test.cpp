// The compile helper, its client, and how the compilers are found.
#include <unistd.h>

#include <csignal>
#include <filesystem>
#include <future>

#include "tests/runtime/fixture.hpp"

namespace ck_jit::runtime {
namespace {

namespace fs = std::filesystem;
using codegen::parse_target;
using rig::tiny_source;

struct Helper : NeedsCompiler<codegen::Toolchain::hiprtc> {
  void TearDown() override {
    EXPECT_THAT(rig::children_of(getpid()), IsEmpty());
    EXPECT_THAT(rig::list_folder(path("tmp")), IsEmpty());
    EXPECT_EQ(rig::list_folder("/proc/self/fd").size(), descriptors);
  }

  Binary compile_with(const Options::Settings& settings,
                      const codegen::Source& source = tiny_source(1)) const {
    return Compiler(Options::from_environment(settings)).compile(gfx942, source);
  }

  const codegen::Target gfx942 = parse_target("gfx942");
  const std::size_t descriptors = rig::list_folder("/proc/self/fd").size();
};

TEST_F(Helper, ReadsResourcesAndDisassembles) {
  Compiler compiler;
  const Binary binary = compiler.compile(gfx942, {R"(
extern "C" __attribute__((global)) void first(int* x) {
  __attribute__((shared)) volatile int lds[300];
  volatile int scratch[100];
  lds[x[0]] = scratch[x[1]];
}
extern "C" __attribute__((global)) void second() {})",
                                                  {"-O3"},
                                                  {"second", "first"}});
  EXPECT_EQ(binary.resources.at(0).lds_bytes, 0);
  EXPECT_EQ(binary.resources.at(1).lds_bytes, 1200);
  EXPECT_GE(binary.resources.at(1).scratch_bytes, 400);
  EXPECT_GT(binary.resources.at(1).vector_registers, 0);
  EXPECT_THAT(compiler.disassemble(gfx942, binary),
              AllOf(HasSubstr("first:"), HasSubstr("s_endpgm")));
}

TEST_F(Helper, IsReusedAndGivesTheSameBytes) {
  Compiler compiler;
  const std::string code = compiler.compile(gfx942, tiny_source(1)).code;
  const std::vector<pid_t> helpers = rig::children_of(getpid());
  EXPECT_FALSE(compiler.compile(gfx942, tiny_source(2)).code == code);
  EXPECT_TRUE(compiler.compile(gfx942, tiny_source(1)).code == code);
  EXPECT_EQ(rig::children_of(getpid()), helpers);
  EXPECT_TRUE(compile_with({}).code == code);
}

TEST_F(Helper, IsNotReusedOnceTheEnvironmentAddsOtherFlags) {
  Compiler compiler;
  const codegen::Source source = {tiny_source(1).text + "int x = FROM_OUTSIDE;", {}, {"tiny"}};
  EXPECT_THROW(compiler.compile(gfx942, source), Error);
  set_variable("HIPRTC_COMPILE_OPTIONS_APPEND", "-DFROM_OUTSIDE=1");
  EXPECT_NO_THROW(compiler.compile(gfx942, source));
}

TEST_F(Helper, SeveralRunAtOnce) {
  Compiler compiler(Options::from_environment({{"helper", gated_helper("gate")}}));
  std::vector<std::future<Binary>> results(3);
  for (auto& result : results)
    result =
        std::async(std::launch::async, [&] { return compiler.compile(gfx942, tiny_source(1)); });
  EXPECT_TRUE(rig::eventually([] { return rig::children_of(getpid()).size() == 3; }));
  rig::write_file(path("gate.open"), "");
  for (auto& result : results) EXPECT_FALSE(result.get().code.empty());
}

TEST_F(Helper, RefusesUnknownTargetsAndLives) {
  Compiler compiler;
  EXPECT_THAT([&] { compiler.check(parse_target("gfx999")); },
              FailsWith(Status::unknown_target, "newer ROCm"));
  EXPECT_THAT([&] { compiler.check(parse_target("gfx1100:xnack+")); },
              FailsWith(Status::unknown_target, "xnack"));
  try {
    compiler.compile(parse_target("gfx950"), tiny_source(1));
  } catch (const Error& error) {  // as before ROCm 6.4
    EXPECT_EQ(error.status(), Status::unknown_target);
  }
  EXPECT_NO_THROW(compiler.check(gfx942));
}

TEST_F(Helper, PassesOnTheCompilersComplaint) {
  const auto fails = [&](const codegen::Source& source, const char* text) {
    EXPECT_THAT([&] { compile_with({}, source); }, FailsWith(Status::compile_failed, text));
  };
  fails({"int x = undeclared;", {}, {"x"}}, "undeclared");
  fails({tiny_source(1).text, {}, {"other"}}, "lacks the kernel other");
  // LLVM ends its process over this one.
  fails({tiny_source(1).text, {"-mllvm", "-no-such-option"}, {"tiny"}}, "no-such-option");
}

TEST_F(Helper, CarriesMegabytesBothWays) {
  codegen::Source source = tiny_source(1);
  source.text +=
      "\n__attribute__((device, used)) char big[2 << 20] = {1};\n//" + std::string(2 << 20, 'x');
  EXPECT_GT(compile_with({}, source).code.size(), 2U << 20);
}

TEST_F(Helper, EveryWayOfDyingIsAnError) {
  codegen::Source large = tiny_source(1);
  large.text += "//" + std::string(2 << 20, 'x');
  const auto fails = [&](const std::string& script, const codegen::Source& source,
                         const char* text) {
    EXPECT_THAT([&] { compile_with({{"helper", helper("dying", script)}}, source); },
                FailsWith(Status::compile_failed, text));
  };
  fails("echo last words; kill -SEGV $$", large, "last words");
  fails("kill -KILL $$", large, "was killed");
  fails(R"(printf '\2\0\0\0\1\0\0\0000\0\1\0\0half' >&0; exit 3)", tiny_source(1),
        "exited with status 3");
  EXPECT_THAT(
      [&] { compile_with({{"helper", helper("stuck", "sleep 999")}, {"compile_timeout", "0.1"}}); },
      FailsWith(Status::compile_failed, "no answer"));
  EXPECT_THAT([&] { compile_with({{"helper", path("absent")}}); },
              FailsWith(Status::no_compiler, "helper is missing"));
  rig::write_file(path("unrunnable"), "");
  EXPECT_THAT([&] { compile_with({{"helper", path("unrunnable")}}); },
              FailsWith(Status::no_compiler, "did not start"));
}

TEST_F(Helper, OneThatDiedWhileIdleIsReplaced) {
  Compiler compiler;
  compiler.check(gfx942);
  const pid_t idle = rig::children_of(getpid()).at(0);
  kill(idle, SIGKILL);
  ASSERT_TRUE(rig::eventually([&] {
    return rig::list_folder("/proc/" + std::to_string(idle) + "/task").size() == 1 &&
           rig::read_file("/proc/" + std::to_string(idle) + "/stat").find(") Z") !=
               std::string::npos;
  }));
  EXPECT_NO_THROW(compiler.compile(gfx942, tiny_source(1)));
}

TEST_F(Helper, WorksWithSigchldIgnoredAndAnUnusableTmpdir) {
  const auto before = std::signal(SIGCHLD, SIG_IGN);
  EXPECT_THROW(compile_with({{"helper", helper("crash", "kill -SEGV $$")}}), Error);
  set_variable("TMPDIR", "/nonexistent");
  EXPECT_NO_THROW(compile_with({}));
  std::signal(SIGCHLD, before);
}

TEST_F(Helper, SweepsUpAfterHelpersThatDiedWithTheirHosts) {
  rig::write_file(path("tmp/ck_jit-helper-abcdef/comgr-1/input"), "");
  fs::last_write_time(path("tmp/ck_jit-helper-abcdef"),
                      fs::file_time_type::clock::now() - std::chrono::hours(1));
  compile_with({});
}

TEST_F(Helper, TheCompilersIdentityIsItsBuildNotItsPlace) {
  const Installation real = Compiler().installation(codegen::Toolchain::hiprtc);
  fs::create_directory(path("moved"));
  fs::create_directory_symlink(folder_of(real.files[0]), path("moved/lib"));
  EXPECT_EQ(find_installation(codegen::Toolchain::hiprtc, path("moved")).identity, real.identity);

  rig::write_file(path("other/lib/libamd_comgr.so.2"), "another build");
  fs::create_symlink(real.files[0], path("other/lib/libhiprtc.so"));
  EXPECT_THAT(find_installation(codegen::Toolchain::hiprtc, path("other")).identity,
              AllOf(Not(real.identity), Not("")));
}

using Nvrtc = NeedsCompiler<codegen::Toolchain::nvrtc>;

TEST_F(Nvrtc, GivesACubinAndItsResources) {
  Compiler compiler;
  const codegen::Source source = {R"(extern "C" __global__ void k(int* x) {
  __shared__ volatile int lds[300];
  asm volatile("wgmma.fence.sync.aligned;");
  x[0] = lds[x[1]];
})",
                                  {},
                                  {"k"}};
  const Binary binary = compiler.compile(parse_target("sm_90"), source);
  EXPECT_EQ(binary.code.substr(0, 4), "\177ELF");
  EXPECT_GE(binary.resources.at(0).lds_bytes, 1200);
  EXPECT_GT(binary.resources.at(0).vector_registers, 0);
  EXPECT_THAT([&] { compiler.check(parse_target("sm_99")); },
              FailsWith(Status::unknown_target, "sm_99"));
}

}  // namespace
}  // namespace ck_jit::runtime
