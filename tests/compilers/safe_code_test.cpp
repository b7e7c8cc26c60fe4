// What real compilers give for GPUs with hazards, and what becomes of unchecked code in a cache.
#include <sstream>

#include "cache/file.hpp"
#include "src/options.hpp"
#include "src/service/entries.hpp"
#include "tests/runtime/fixture.hpp"
#include "tools/helper/assembly.hpp"
#include "tools/helper/waits.hpp"

namespace ck_jit::runtime {
namespace {

using codegen::parse_target;

codegen::GemmKernel kernel_for(const std::string& target, const std::string& problem) {
  return codegen::list_kernels(parse_target(target), codegen::from_text(problem)).front();
}

struct SafeCode : NeedsCompiler<codegen::Toolchain::hiprtc> {
  void SetUp() override {
    NeedsCompiler::SetUp();
    if (IsSkipped()) return;
    try {
      compiler.check(rdna4);
    } catch (const Error& error) {
      if (error.status() != Status::unknown_target) throw;
      GTEST_SKIP() << error.what();
    }
  }

  std::string listing_of(const codegen::Source& source) {
    return compiler.disassemble(rdna4, compiler.compile(rdna4, source));
  }

  Compiler compiler;
  const codegen::Target rdna4 = parse_target("gfx1201");
};

TEST_F(SafeCode, Rdna4KernelsHaveTheirWaits) {
  for (const char* target : {"gfx1200", "gfx1201"}) {
    const codegen::GemmKernel kernel = kernel_for(target, "m=40; n=96; k=640; dtype=f16");
    const Binary binary = compiler.compile(kernel.target, kernel.source());
    const std::string listing = compiler.disassemble(kernel.target, binary);
    EXPECT_THAT(listing, HasSubstr("s_wait_alu"));
    EXPECT_FALSE(helper::lacks_waits(hazards_of(target), listing));
    EXPECT_TRUE(Compiler().compile(kernel.target, kernel.source()).code == binary.code);
  }
}

TEST_F(SafeCode, WaitsAreAddedEvenIfAFlagTurnsTheCompilersOff) {
  const codegen::Source source = kernel_for("gfx1201", "m=8; n=48; k=112; dtype=f32").source();
  set_variable("HIPRTC_COMPILE_OPTIONS_APPEND", "-mllvm -amdgpu-sgpr-hazard-wait=0");
  try {
    EXPECT_THAT(listing_of(source), HasSubstr("s_wait_alu"));
  } catch (const Error& error) {
    ASSERT_THAT(error.what(), HasSubstr("amdgpu-sgpr-hazard-wait"));
    GTEST_SKIP() << "this compiler has no such flag";
  }
}

TEST_F(SafeCode, BranchesStillReachOnceTheWaitsAreIn) {
  // 100 KiB, which the waits double: more than a branch spans.
  const std::string listing = listing_of({R"(
#define TEN(x) x x x x x x x x x x
extern "C" __attribute__((global)) void far(int* x) {
  int sum = x[0];
  if (sum != 0) {
    asm volatile("v_cmpx_le_u32_e64 %0, %0\n" TEN(TEN(TEN(TEN("s_not_b32 %0, %0\n")))) : "+s"(sum));
    asm volatile(TEN(TEN(TEN(TEN("s_not_b32 %0, %0\n")))) : "+s"(sum));
  }
  x[1] = sum;
})",
                                          {"-O3"},
                                          {"far"}});
  EXPECT_THAT(listing, HasSubstr("s_setpc_b64"));
  EXPECT_GT(helper::instructions_in(listing).size(), 39'000U);
}

TEST_F(SafeCode, APartialWriteGetsItsNopOnGfx942) {
  const codegen::Target target = parse_target("gfx942");
  const Binary binary = compiler.compile(target, {R"(
extern "C" __attribute__((global)) void halves(int* x) {
  asm("v_add_i16 %0, %0, %0 op_sel:[0,0,1]\n v_not_b32 %0, %0" : "+v"(*x));
})",
                                                  {"-O3"},
                                                  {"halves"}});
  EXPECT_THAT(compiler.disassemble(target, binary),
              testing::ContainsRegex("v_add_i16[^\n]*\n[^\n]*s_nop 0\n[^\n]*v_not_b32"));
}

TEST_F(SafeCode, ADualWriteWaitsForTheWmmaOnGfx1250) {
  const codegen::Target target = parse_target("gfx1250");
  try {
    compiler.check(target);
  } catch (const Error& error) {
    ASSERT_EQ(error.status(), Status::unknown_target);
    GTEST_SKIP() << error.what();
  }
  const Binary binary = compiler.compile(target, {R"(
extern "C" __attribute__((global)) void dual() {
  asm volatile("v_wmma_f32_16x16x32_f16 v[0:7], v[8:15], v[16:23], v[0:7]\n"
               "v_dual_mov_b32 v8, 0 :: v_dual_mov_b32 v9, 0" ::: "v23");
})",
                                                  {"-O3"},
                                                  {"dual"}});
  EXPECT_THAT(compiler.disassemble(target, binary),
              testing::ContainsRegex("v_wmma[^\n]*\n([^\n]*v_nop *\n){4}[^\n]*v_dual"));
}

TEST_F(SafeCode, AnEntryIsSafeOnlyWithTheCodeThatWasChecked) {
  for (const std::string target : {"gfx1201", "gfx1100", "gfx942:xnack+"}) {
    KernelRequest request = rig::tiny_request(1);
    request.target = parse_target(target);
    cache::Entry entry = entry_of(request, compiler.compile(request.target, request.source()), "");
    EXPECT_TRUE(is_safe_to_run(entry)) << target;
    entry.code.resize(entry.code.size() - kCheckedMark.size());  // as hipRTC gives it
    EXPECT_FALSE(is_safe_to_run(entry)) << target;
    for (const char* other : {"gfx90a", "gfx1030", "sim:gfx1201", "sm_90"}) {
      entry.key.arch = other;
      EXPECT_TRUE(is_safe_to_run(entry)) << other;
    }
  }
}

/// sim's clang can compile for AMD too. One with LLVM's own waits is an independent reference.
struct BesideLlvm : NeedsCompiler<codegen::Toolchain::host_clang> {
  /// Empty if clang fails.
  std::string assembly_of(const codegen::Source& source) const {
    rig::write_file(path("kernel.hip"), source.text);
    rig::Strings command = {Compiler().installation(codegen::Toolchain::host_clang).files.at(0),
                            "--cuda-device-only",
                            "--offload-arch=gfx1201",
                            "-nogpuinc",
                            "-S",
                            "-o",
                            path("kernel.s"),
                            path("kernel.hip")};
    command.insert(command.end(), source.options.begin(), source.options.end());
    return rig::Child(command, path("log")).wait() == 0 ? rig::read_file(path("kernel.s")) : "";
  }
};

TEST_F(BesideLlvm, ItsCodePassesAndOurWaitsStandWhereItsDo) {
  rig::Strings problems = {"m=40; n=96; k=640; dtype=f16",
                           "m=9; n=33; k=71; dtype=f64; layout=crr; epilogue=gelu(acc) / x[m]"};
  if (!environment("CK_JIT_TEST_ALL").empty()) {
    for (const std::string type : {"f32", "bf16", "i8", "f8e4m3", "f8e5m2fnuz"}) {
      for (const char* rest : {"; m=4096; n=4096; k=4096", "; m=8; n=1001; k=4095; layout=crr"})
        problems.push_back("dtype=" + type + rest);
    }
  }
  for (const std::string& problem : problems) {
    const std::string theirs = assembly_of(kernel_for("gfx1201", problem).source());
    if (theirs.find("s_wait_alu") == std::string::npos) GTEST_SKIP() << "this clang has no waits";
    EXPECT_FALSE(helper::lacks_waits(hazards_of("gfx1201"), theirs)) << problem;

    // Whether a wait stands before each of the other instructions.
    const auto places_in = [](const std::string& assembly) {
      std::vector<bool> waits = {false};
      for (const helper::Instruction& instruction : helper::instructions_in(assembly)) {
        if (instruction.is({"s_wait_alu"})) waits.back() = true;
        if (!instruction.is({"s_wait_alu", "s_delay_alu"})) waits.push_back(false);
      }
      return waits;
    };
    std::string stripped;
    std::istringstream lines(theirs);
    for (std::string line; std::getline(lines, line);) {
      // LLVM 22 takes each trap register for s0, and so has some waits that nothing needs.
      for (std::size_t at = 0; (at = line.find("ttmp")) != std::string::npos;)
        line.replace(at, 5, "s0");
      if (line.find("s_wait_alu") == std::string::npos) stripped += line + "\n";
    }
    const std::vector<bool> wanted = places_in(theirs);
    const std::vector<bool> added = places_in(helper::with_waits(hazards_of("gfx1201"), stripped));
    ASSERT_EQ(added.size(), wanted.size());
    std::vector<std::size_t> differences;
    for (std::size_t i = 0; i < added.size(); ++i) {
      if (added[i] != wanted[i]) differences.push_back(i);
    }
    EXPECT_THAT(differences, IsEmpty()) << problem;
  }
}

}  // namespace
}  // namespace ck_jit::runtime
