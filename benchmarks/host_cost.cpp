// What a warm call costs the host on a real GPU, beside the vendor's matmul. The vendor's
// descriptors and algorithm are made beforehand, so its figure is that of the bare call.
#include <benchmark/benchmark.h>
#include <ck_jit/ck_jit.hpp>

#include "src/ops/gemm/trial.hpp"
#include "src/platform/select.hpp"
#include "src/system/process_state.hpp"
#include "tools/bench/gemm/peer.hpp"

namespace ck_jit {
namespace {

enum class Caller { gemm, plan, vendor };

// Few enough that the driver's queue never fills, which would make the host wait for the device.
constexpr int kCallsBetweenWaits = 64;

void HostCost(benchmark::State& state, Caller caller) try {
  GemmProblem problem;
  problem.m = state.range(0), problem.n = state.range(1), problem.k = state.range(2);
  problem.a.dtype = DType::bf16;
  runtime::Platform& platform = runtime::select_platform(runtime::Options::from_environment());
  const check::GemmTrial trial(platform, problem);
  const GemmPlan made = plan(problem);
  const auto workspace = check::device_memory(platform, made.workspace_size() + 1);
  GemmArgs args = trial.args();
  args.workspace = workspace.get();
  args.workspace_size = made.workspace_size();

  std::unique_ptr<tools::Peer> peer;
  tools::GemmLaunch product = [&](const GemmArgs& x, void* stream) { gemm(problem, x, stream); };
  if (caller == Caller::plan)
    product = [&](const GemmArgs& x, void* stream) { made.run(x, stream); };
  if (caller == Caller::vendor) {
    peer = tools::open_peer(
        platform, codegen::parse_target(platform.describe(platform.current_device()).target), "");
    if (!peer) return state.SkipWithError("the vendor's library is not installed");
    product = peer->choices(trial.launched(), args, 1).at(0);
    state.SetLabel(std::string(peer->name()));
  }

  product(args, nullptr);
  if (!trial.check(0, /*slack=*/4).ok()) return state.SkipWithError("the product is wrong");
  while (state.KeepRunningBatch(kCallsBetweenWaits)) {
    const auto start = runtime::Clock::now();
    for (int i = 0; i < kCallsBetweenWaits; ++i) product(args, nullptr);
    state.SetIterationTime(runtime::Seconds(runtime::Clock::now() - start).count());
    platform.synchronize();
  }
} catch (const std::exception& error) {
  state.SkipWithError(error.what());
}

void shapes(benchmark::internal::Benchmark* family) {
  family->Args({256, 256, 256})->Args({16, 6144, 4096})->Args({2048, 2048, 2048});
  family->UseManualTime()->Iterations(200 * kCallsBetweenWaits)->Unit(benchmark::kMicrosecond);
}

BENCHMARK_CAPTURE(HostCost, gemm, Caller::gemm)->Apply(shapes);
BENCHMARK_CAPTURE(HostCost, plan, Caller::plan)->Apply(shapes);
BENCHMARK_CAPTURE(HostCost, vendor, Caller::vendor)->Apply(shapes);

}  // namespace
}  // namespace ck_jit
