// The JIT's own speed. The compiler and the files are real; the GPU is the mock, whose launch
// costs a few nanoseconds.
#include <benchmark/benchmark.h>
#include <unistd.h>
#include <ck_jit/ck_jit.hpp>

#include <algorithm>
#include <mutex>
#include <unordered_map>

#include "codegen/gemm/family.hpp"
#include "codegen/gemm/operation.hpp"
#include "src/ops/gemm/handle.hpp"
#include "src/run/choose.hpp"
#include "tests/rig/mock_hip.hpp"
#include "tests/rig/rig.hpp"

namespace ck_jit {
namespace {

constexpr int kStoredKernels = 10000;
constexpr int kLiveProblems = 1000;

GemmProblem layer(std::int64_t n = 6144) {
  GemmProblem problem;
  problem.m = 16, problem.n = n, problem.k = 4096;
  problem.a.dtype = DType::bf16;
  return problem;
}

/// A user's cache that holds the layer's kernels, and 10,000 others as large as its own.
struct Bench {
  Bench() {
    mock_hip::controls().keep_launches = false;
    const runtime::Binary code = runtime::Compiler().compile(kernel.target, kernel.source());
    rig::fill_cache(sandbox.default_cache(), 0, kStoredKernels, code);
    Context context;
    plan(context, layer());
  }

  static Bench& get() {
    static Bench shared;
    return shared;
  }

  rig::Sandbox sandbox;
  const codegen::GemmKernel kernel =
      codegen::list_kernels(codegen::parse_target("gfx942"), layer()).at(0);
};

/// From no context to the code in memory: finding the files and the compiler's identity, opening
/// the cache, and reading, checking and unpacking one entry.
void WarmStart_Fetch(benchmark::State& state) {
  Bench::get();
  int number = 0;
  for ([[maybe_unused]] const auto step : state) {
    const runtime::Options options = runtime::Options::from_environment();
    runtime::Compiler compiler(options);
    runtime::Monitor monitor(options.log);
    number = (number + 7919) % kStoredKernels;
    const runtime::KernelRequest request = rig::tiny_request(number);
    if (!runtime::Layers(options, compiler, monitor).find(request, {request.target}, {})) {
      state.SkipWithError("a miss");
    }
  }
}
BENCHMARK(WarmStart_Fetch)->Unit(benchmark::kMillisecond);

/// The same within a whole first call, which also chooses the tile and looks for a tuned kernel.
void WarmStart_FirstGemm(benchmark::State& state) {
  Bench::get();
  for ([[maybe_unused]] const auto step : state) {
    Context context{{"on_miss", "fail"}};
    gemm(context, layer(), rig::unread_operands());
  }
}
BENCHMARK(WarmStart_FirstGemm)->Unit(benchmark::kMillisecond);

std::vector<GemmProblem> live_problems() {
  std::vector<GemmProblem> problems;
  for (std::int64_t i = 1; i <= kLiveProblems; ++i) problems.push_back(layer(64 * i));
  return problems;
}

/// From a C++ problem, through the C API's handle, to its kernel, going round 1,000 problems.
void FindKernel(benchmark::State& state) {
  Bench::get();
  static runtime::Engine engine(runtime::Options::from_environment());
  const std::vector<GemmProblem> problems = live_problems();
  int bucket = 0;  // the same for all
  for (const GemmProblem& problem : problems) {
    runtime::Family& family = runtime::family_of(engine, codegen::Gemm(problem));
    bucket = family.kernels->buckets(codegen::Gemm(problem)).at(0);
    runtime::choose(engine, family, bucket);
  }
  int next = 0;
  for ([[maybe_unused]] const auto step : state) {
    const runtime::Family& family =
        runtime::family_of(engine, codegen::Gemm(*detail::handle_of(problems[next])));
    benchmark::DoNotOptimize(family.buckets[bucket].load()->front().module.load());
    if (++next == kLiveProblems) next = 0;
  }
}
BENCHMARK(FindKernel)->Threads(1)->Threads(8);

/// The peer: the usual way, a formatted key in a locked map.
void FindKernel_ByFormattedKey(benchmark::State& state) {
  static std::mutex mutex;
  static std::unordered_map<std::string, int> kernels;
  const std::vector<GemmProblem> problems = live_problems();
  int next = 0;
  for ([[maybe_unused]] const auto step : state) {
    const GemmProblem& p = problems[next];
    const std::string key = fmt::format("gfx942_{}_{}_{}_{}_{}", static_cast<int>(p.a.dtype),
                                        static_cast<int>(p.b.layout), p.m, p.n, p.k);
    const std::lock_guard lock(mutex);
    benchmark::DoNotOptimize(kernels[key]);
    if (++next == kLiveProblems) next = 0;
  }
}
BENCHMARK(FindKernel_ByFormattedKey)->Threads(1)->Threads(8);

/// A whole warm call through the C++ API and the shared library: the lookup, the check of every
/// argument, the grid and the launch.
void WarmGemm(benchmark::State& state) {
  Bench::get();
  const GemmProblem problem = layer();
  GemmArgs args = rig::unread_operands();
  args.workspace = reinterpret_cast<void*>(0x40000000);
  args.workspace_size = std::size_t{1} << 30;
  gemm(problem, args);
  for ([[maybe_unused]] const auto step : state) gemm(problem, args);
}
BENCHMARK(WarmGemm)->Threads(1)->Threads(8);

void WarmPlanRun(benchmark::State& state) {
  Bench::get();
  const GemmPlan made = plan(layer());
  GemmArgs args = rig::unread_operands();
  args.workspace = reinterpret_cast<void*>(0x40000000);
  args.workspace_size = made.workspace_size();
  for ([[maybe_unused]] const auto step : state) made.run(args);
}
BENCHMARK(WarmPlanRun)->Threads(1)->Threads(8);

/// One helper compiles a large product's candidates in turn. The counter is the helper's own.
void Helper(benchmark::State& state) {
  const codegen::GemmFamily family(codegen::parse_target("gfx942"), layer());
  const std::vector<codegen::GemmKernel> kernels = family.candidates(family.bucket_count() - 1);
  const std::vector<pid_t> others = rig::children_of(getpid());
  runtime::Compiler compiler;
  std::size_t next = 0;
  for ([[maybe_unused]] const auto step : state) {
    compiler.compile(family.target(), kernels[next++ % kernels.size()].source());
  }
  for (const pid_t helper : rig::children_of(getpid())) {
    if (std::count(others.begin(), others.end(), helper) > 0) continue;
    const std::string status = rig::read_file(fmt::format("/proc/{}/status", helper));
    state.counters["peak_resident_MB"] = std::stod(status.substr(status.find("VmHWM:") + 6)) / 1024;
  }
}
BENCHMARK(Helper)->Iterations(50)->UseRealTime()->Unit(benchmark::kMillisecond);

}  // namespace
}  // namespace ck_jit
