// The hip platform, calls and plans, against the mock HIP.
#include <set>
#include <thread>

#include "src/run/engine.hpp"
#include "src/run/handles.hpp"
#include "tests/runtime/fixture.hpp"

namespace ck_jit::runtime {
namespace {

using mock_hip::controls;
using mock_hip::take_launches;
using rig::split_problem;
using Hip = OnMockHip;

TEST_F(Hip, LaunchesOnTheCallersStreamWithTheCallersArguments) {
  WatchedContext context;
  GemmArgs args = unread_operands();
  args.alpha = 2.5, args.m = 13, args.lda = 80;
  int stream = 0;
  gemm(context, small_problem(), args, &stream);
  const auto launches = take_launches();
  ASSERT_EQ(launches.size(), 1U);
  const codegen::GemmParams params = params_of(launches[0]);
  EXPECT_EQ(launches[0].stream, &stream);
  EXPECT_EQ(params.a.address, reinterpret_cast<std::uintptr_t>(args.a));
  EXPECT_EQ(params.d.address, reinterpret_cast<std::uintptr_t>(args.d));
  EXPECT_EQ(params.m, 13U);
  EXPECT_EQ(params.a.ld, 80);
  EXPECT_EQ(params.alpha, 2.5);

  run(context);
  const Counters counters = context.counters();
  EXPECT_THAT((std::vector{counters.misses, counters.compiles, counters.loaded_kernels,
                           counters.memory_hits}),
              ElementsAre(1, 1, 1, 1));
  EXPECT_GT(counters.compile_seconds, 0);
}

TEST_F(Hip, GemmExLaunchesOnTheCallersStream) {
  const Context context;
  const GemmArgs x = unread_operands();
  const float one = 1;
  int stream = 0;
  ASSERT_EQ(ck_jit_gemm_ex(context.get(), CK_JIT_OP_T, CK_JIT_OP_N, 8, 8, 8, &one, x.a, CK_JIT_F16,
                           8, x.b, CK_JIT_F16, 8, &one, x.d, CK_JIT_F16, 8, CK_JIT_COMPUTE_32F,
                           CK_JIT_GEMM_DEFAULT, &stream),
            CK_JIT_SUCCESS);
  EXPECT_EQ(mock_hip::take_launches().at(0).stream, &stream);
}

TEST_F(Hip, BadInputLaunchesAndStoresNothing) {
  Context context;
  const auto expect_rejected = [&](const GemmProblem& problem, const GemmArgs& args,
                                   const char* text) {
    EXPECT_THAT([&] { gemm(context, problem, args); }, FailsWith(Status::invalid_argument, text));
  };
  GemmProblem negative = small_problem(), short_ld = small_problem(), unknown = small_problem();
  negative.m = -1, short_ld.a.ld = 63, unknown.a.dtype = static_cast<DType>(99);
  GemmArgs null_b = unread_operands();
  null_b.b = nullptr;
  expect_rejected(small_problem(), null_b, "B is null");
  expect_rejected(negative, unread_operands(), "m is -1");
  expect_rejected(short_ld, unread_operands(), "lda is 63");
  expect_rejected(unknown, unread_operands(), "unknown type 99");
  EXPECT_THAT([&] { plan(context, negative); }, FailsWith(Status::invalid_argument, "m is -1"));

  gemm(context, small_problem(0), GemmArgs());
  EXPECT_THAT(take_launches(), IsEmpty());
  EXPECT_FALSE(is_file(default_cache()));
}

TEST_F(Hip, AGpuThatTheCompilerDoesNotKnowIsAnError) {
  hipSetDevice(mock_hip::unheard_of);
  EXPECT_THAT([] { visit(); }, FailsWith(Status::unknown_target, "gfx9999"));
  EXPECT_THAT(WarmFile(default_cache()).problems(), IsEmpty());
  EXPECT_THAT(take_launches(), IsEmpty());
}

TEST_F(Hip, UnlikeGpusEachGetTheirOwnCode) {
  Context context;
  std::set<const void*> modules;
  for (const int device :
       {mock_hip::rx9070_gfx1201, mock_hip::igpu_gfx1036, mock_hip::rx9070_gfx1201}) {
    hipSetDevice(device);
    const mock_hip::Launch launch = run(context);
    modules.insert(launch.module);
    int current = -1;
    hipGetDevice(&current);
    EXPECT_EQ(launch.device, device);
    EXPECT_EQ(current, device);
  }
  EXPECT_EQ(modules.size(), 2U);
  EXPECT_EQ(context.counters().compiles, 2U);
}

TEST_F(Hip, LikeGpusShareACompileButNotAModule) {
  Context context{{"cache", "off"}};
  hipSetDevice(mock_hip::mi210);
  const void* first = run(context).module;
  hipSetDevice(mock_hip::mi250x);
  EXPECT_NE(run(context).module, first);
  EXPECT_EQ(context.counters().compiles, 1U);
}

TEST_F(Hip, APlanRefusesAnotherDevice) {
  Context context;
  const GemmPlan made = plan(context, small_problem());
  hipSetDevice(mock_hip::mi210);
  EXPECT_THAT([&] { made.run(unread_operands()); },
              FailsWith(Status::invalid_argument, "made on device 0"));
  EXPECT_THAT(take_launches(), IsEmpty());
}

TEST_F(Hip, APlanServesItsWholeRangeWithNothingButLaunches) {
  GemmProblem problem = small_problem();
  problem.m_range = dynamic(1, 40);
  GemmPlan ranged, automatic;
  {
    Context context;
    ranged = plan(context, problem);
    automatic = plan(context, small_problem());
  }
  GemmArgs args = unread_operands();
  args.workspace = reinterpret_cast<void*>(0x40000000), args.workspace_size = 1 << 20;
  const long calls = controls().calls;
  for (args.m = 1; args.m <= 40; ++args.m) ranged.run(args);
  EXPECT_THAT([&] { ranged.run(args); },
              FailsWith(Status::invalid_argument, "outside the problem's range"));
  EXPECT_EQ(take_launches().size(), 40U);

  // An automatic size beyond the one that was planned goes to the kernel at hand.
  for (const std::int64_t m : {16, 1, 5000}) {
    args.m = m;
    automatic.run(args);
  }
  const auto launches = take_launches();
  EXPECT_EQ(launches.at(1).module, launches.at(0).module);
  EXPECT_EQ(launches.at(2).module, launches.at(0).module);
  EXPECT_EQ(params_of(launches.at(2)).m, 5000U);
  EXPECT_EQ(controls().calls, calls);
}

TEST_F(Hip, ACaptureSurvivesAPlanAndAColdCall) {
  Context context;
  const GemmPlan made = plan(context, split_problem());
  const long unloads = controls().unloads;
  std::thread([&] {
    int stream = 0;
    void* graph = nullptr;
    hipStreamBeginCapture(&stream, 0);
    made.run(unread_operands(), &stream);
    gemm(context, small_problem(72), unread_operands(), &stream);
    EXPECT_EQ(hipGetLastError(), 0);
    EXPECT_EQ(hipStreamEndCapture(&stream, &graph), 0);
    hipGraphDestroy(graph);
  }).join();
  context = Context();
  EXPECT_EQ(take_launches().size(), 3U);
  EXPECT_EQ(controls().unloads, unloads);
}

TEST_F(Hip, CachedCodeThatDoesNotLoadIsAMissAndLeavesNoError) {
  const GemmProblem problem = small_problem(88);
  const std::string file = warm(path("system.db"), "gfx942", problem);
  controls().fail_next_load = true;
  const Visit result = visit({{"system_cache", file}}, problem);
  EXPECT_EQ(result.compiles, 1U);
  EXPECT_THAT(result.messages, ElementsAre(HasSubstr("no kernel image")));
  EXPECT_EQ(hipGetLastError(), 0);
}

TEST_F(Hip, TheCallersOwnErrorStays) {
  const int error = hipSetDevice(-1);
  visit();
  EXPECT_EQ(hipGetLastError(), error);
}

TEST_F(Hip, ALoadErrorMentionsTheOverride) {
  set_variable("HSA_OVERRIDE_GFX_VERSION", "9.4.2");
  controls().fail_next_load = true;
  EXPECT_THAT([] { visit({}, small_problem(96)); },
              FailsWith(Status::device_error, "HSA_OVERRIDE_GFX_VERSION=9.4.2"));
}

TEST_F(Hip, ModulesStayBoundedAndAreNeverUnloaded) {
  WatchedContext context{{"max_kernels", "2"}};
  const long unloads = controls().unloads;
  std::set<const void*> modules;
  for (int n = 1; n <= (rig::kSanitized ? 100 : 10000); ++n)
    modules.insert(run(context, small_problem(n)).module);
  EXPECT_LE(modules.size(), 3U);  // and the generic one
  EXPECT_EQ(context.counters().compiles, modules.size());
  EXPECT_EQ(controls().unloads, unloads);
  EXPECT_THAT(context.warnings(), ElementsAre(HasSubstr("CK_JIT_MAX_KERNELS")));
}

TEST_F(Hip, ProblemsPastTheLimitTakeNoMemoryAndAreStillChecked) {
  for (const char* on_miss : {"compile", "generic"}) {
    WatchedContext context{{"max_kernels", "1"}, {"on_miss", on_miss}};
    for (int n = 1; n <= 300; ++n) {
      workspace_size(context, small_problem(n), unread_operands());
      EXPECT_EQ(params_of(run(context, small_problem(n))).n, n);
    }
    EXPECT_EQ(engine_of(context.get()).families.size(), 2U);
    GemmArgs other_n = unread_operands();
    other_n.n = 5;
    EXPECT_THAT([&] { gemm(context, small_problem(999), other_n); },
                FailsWith(Status::invalid_argument, "n is 5"));
  }
}

TEST_F(Hip, EachCardGetsItsOwnTilesFromOnePreWarmedFile) {
  GemmProblem problem = small_problem(1024);
  problem.m = 2048, problem.k = 4096;
  const std::string file = warm(path("system.db"), "gfx942", problem);
  Context context{{"system_cache", file}, {"on_miss", "fail"}};
  std::set<std::string> kernels;
  // Without ROCm 7 the chiplets follow from the compute units.
  for (const auto& [device, version, chiplets] : {std::tuple{mock_hip::mi300x, 60342134, 8U},
                                                  {mock_hip::mi300a, 60342134, 6U},
                                                  {mock_hip::mi308x, 70253211, 4U},
                                                  {mock_hip::mi300x_cpx, 70253211, 1U}}) {
    controls().version = version;
    hipSetDevice(device);
    const mock_hip::Launch launch = run(context, problem);
    kernels.insert(launch.kernel);
    EXPECT_EQ(params_of(launch).chiplets, chiplets);
  }
  EXPECT_GT(kernels.size(), 1U);
  EXPECT_EQ(hipGetLastError(), 0);
}

TEST_F(Hip, RdnaIsScheduledByComputeUnitsAndTunedByWhatHipCounts) {
  const Context context;
  hipSetDevice(mock_hip::rx9070_gfx1201);
  EXPECT_EQ(context.device_info().compute_units, 64);
  EXPECT_EQ(engine_of(context.get()).current_device().model(), "AMD Radeon RX 9070 XT/32");
}

TEST_F(Hip, AnOperandsPointerMustHaveItsDeclaredType) {
  struct Half {
    std::uint16_t bits;
  };
  struct Opaque;
  Context context;
  GemmProblem problem = small_problem();
  problem.epilogue = "acc + bias[n]";
  const auto with = [&](const auto* bias) {
    GemmArgs args = unread_operands();
    args.operands = {operand("bias", bias)};
    gemm(context, problem, args);
  };
  const void* const bias = reinterpret_cast<void*>(0x50000000);
  with(bias);
  with(static_cast<const std::uint16_t*>(bias));
  with(static_cast<const Half*>(bias));
  with(static_cast<const Opaque*>(bias));
  with(static_cast<const char*>(bias));
  EXPECT_EQ(take_launches().size(), 5U);
  EXPECT_THAT(
      [&] { with(static_cast<const float*>(bias)); },
      FailsWith(Status::invalid_argument, "points to f32 elements, but the problem has it as f16"));
  problem.operand_types = {{"bias", DType::f32}};
  EXPECT_THAT([&] { with(static_cast<const Half*>(bias)); },
              FailsWith(Status::invalid_argument, "16-bit"));
  EXPECT_THAT([&] { with(static_cast<const std::int32_t*>(bias)); },
              FailsWith(Status::invalid_argument, "points to i32"));
  EXPECT_THAT(take_launches(), IsEmpty());
  with(static_cast<const float*>(bias));
  EXPECT_EQ(take_launches().size(), 1U);
}

}  // namespace
}  // namespace ck_jit::runtime
