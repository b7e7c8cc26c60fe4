#include "tools/bench/candidates.hpp"

#include <algorithm>
#include <atomic>
#include <future>
#include <thread>

#include "tools/bench/timing.hpp"

namespace ck_jit::tools {
namespace {

class StreamLauncher final : public codegen::Launcher {
 public:
  StreamLauncher(runtime::Platform& platform, const runtime::Module& module, runtime::Stream stream)
      : platform_(platform), module_(module), stream_(stream) {}

  void launch(int entry, const codegen::Grid& grid, const void* argument,
              std::size_t bytes) override {
    module_.launch(entry, grid, argument, bytes, stream_);
  }
  codegen::TensorMap encode(const codegen::TensorView& view) override {
    return platform_.encode(view);
  }

 private:
  runtime::Platform& platform_;
  const runtime::Module& module_;
  runtime::Stream stream_;
};

std::vector<runtime::Binary> compile_all(runtime::Compiler& compiler,
                                         const std::vector<Candidate>& candidates) {
  std::vector<runtime::Binary> binaries(candidates.size());
  std::atomic<std::size_t> next = 0;
  const auto work = [&] {
    for (std::size_t i = next++; i < candidates.size(); i = next++) {
      binaries[i] = compiler.compile(candidates[i].kernel.target, candidates[i].kernel.source());
    }
  };
  std::vector<std::future<void>> workers(std::max(std::thread::hardware_concurrency(), 1U));
  for (auto& worker : workers) worker = std::async(std::launch::async, work);
  for (auto& worker : workers) worker.get();
  return binaries;
}

}  // namespace

std::vector<Candidate> load_candidates(runtime::Platform& platform, runtime::Compiler& compiler,
                                       const codegen::GemmFamily& family,
                                       const GemmProblem& problem, const GemmArgs& args,
                                       int count) {
  codegen::GemmParams call{};
  if (count == 0 || !family.bind(problem, detail::to_c(args), call)) return {};
  const int units = platform.describe(platform.current_device()).compute_units;

  std::vector<Candidate> candidates;
  std::size_t workspace_bytes = 0;
  for (const codegen::GemmKernel& kernel : family.candidates(family.cell_of(call))) {
    if (static_cast<int>(candidates.size()) == count) break;
    if (!kernel.accepts(call)) continue;
    const std::int64_t members = std::int64_t{call.batch} * call.outer_batch;
    candidates.push_back({kernel, kernel.seconds({call.m, call.n, call.k}, members, units), {}});
    workspace_bytes = std::max(workspace_bytes, kernel.workspace_bytes(call, units));
  }

  const std::shared_ptr<void> workspace = device_memory(platform, workspace_bytes);
  std::vector<runtime::Binary> binaries = compile_all(compiler, candidates);
  for (std::size_t i = 0; i < candidates.size(); ++i) {
    const std::shared_ptr<runtime::Module> module =
        platform.load(std::move(binaries[i].code), binaries[i].entries);
    candidates[i].product = [&, kernel = candidates[i].kernel, module, workspace, units](
                                const GemmArgs& launch, runtime::Stream stream) {
      codegen::GemmParams bound{};
      family.bind(problem, detail::to_c(launch), bound);
      bound.workspace = reinterpret_cast<std::uintptr_t>(workspace.get());
      StreamLauncher launcher(platform, *module, stream);
      kernel.launch(bound, units, launcher);
    };
  }
  return candidates;
}

}  // namespace ck_jit::tools
