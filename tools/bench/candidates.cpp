#include "tools/bench/candidates.hpp"

#include <algorithm>

#include "src/run/launch.hpp"
#include "tools/bench/timing.hpp"
#include "tools/cli/jobs.hpp"

namespace ck_jit::tools {

std::vector<Candidate> load_candidates(runtime::Platform& platform, runtime::Compiler& compiler,
                                       const codegen::GemmFamily& family,
                                       const GemmProblem& problem, const GemmArgs& args,
                                       int count) {
  codegen::GemmParams call{};
  if (count == 0 || !family.bind(problem, detail::to_c(args), call)) return {};
  const int units = platform.describe(platform.current_device()).compute_units;

  std::vector<Candidate> candidates;
  std::size_t workspace_bytes = 0;
  for (const codegen::GemmKernel& kernel : family.candidates(family.bucket_of(call))) {
    if (static_cast<int>(candidates.size()) == count) break;
    if (!kernel.accepts(call)) continue;
    const std::int64_t members = std::int64_t{call.batch} * call.outer_batch;
    candidates.push_back({kernel, kernel.seconds({call.m, call.n, call.k}, members, units), {}});
    workspace_bytes = std::max(workspace_bytes, kernel.workspace_bytes(call, units));
  }

  const std::shared_ptr<void> workspace = device_memory(platform, workspace_bytes);
  std::vector<runtime::Binary> binaries(candidates.size());
  run_jobs(candidates.size(), default_jobs(), [&](std::size_t i) {
    binaries[i] = compiler.compile(family.target(), candidates[i].kernel.source());
  });
  for (std::size_t i = 0; i < candidates.size(); ++i) {
    const std::shared_ptr<runtime::Module> module =
        platform.load(std::move(binaries[i].code), binaries[i].entries);
    candidates[i].product = [&, kernel = candidates[i].kernel, module, workspace, units](
                                const GemmArgs& launch, runtime::Stream stream) {
      codegen::GemmParams bound{};
      family.bind(problem, detail::to_c(launch), bound);
      bound.workspace = reinterpret_cast<std::uintptr_t>(workspace.get());
      runtime::StreamLauncher launcher(platform, *module, stream);
      kernel.launch(bound, units, launcher);
    };
  }
  return candidates;
}

}  // namespace ck_jit::tools
