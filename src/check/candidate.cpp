#include "src/check/candidate.hpp"

#include <algorithm>

#include "src/platform/launcher.hpp"
#include "src/service/work_queue.hpp"

namespace ck_jit::check {

void compile_all(const std::vector<Candidate*>& candidates, runtime::KernelService& service,
                 int threads) {
  runtime::WorkQueue queue(threads);
  for (Candidate* candidate : candidates) {
    queue.add([&service, candidate] {
      try {
        candidate->binary = service.compile(runtime::request_for(candidate->kernel, ""));
      } catch (const Error& error) {
        if (error.status() != Status::compile_failed) throw;
        candidate->failure = error.what();
      }
    });
  }
  queue.wait();
}

std::vector<LaunchFunction> load_all(const std::vector<Candidate*>& candidates, const Trial& trial,
                                     const codegen::Family& family,
                                     const codegen::Problem& problem) {
  runtime::Platform& platform = trial.platform();
  codegen::Call first;
  family.bind(problem, trial.args(), first);
  std::size_t bytes = 0;
  for (const Candidate* candidate : candidates) {
    bytes = std::max(bytes, candidate->kernel->workspace_bytes(first));
  }
  const std::shared_ptr<void> workspace = device_memory(platform, bytes);

  std::vector<LaunchFunction> functions;
  for (const Candidate* candidate : candidates) {
    const std::shared_ptr<runtime::Module> module =
        platform.load(candidate->binary.code, candidate->binary.entries);
    functions.emplace_back([&platform, &family, &problem, kernel = candidate->kernel, module,
                            workspace, bytes](const void* args, runtime::Stream stream) {
      codegen::Call call;
      family.bind(problem, args, call);
      call.workspace = workspace.get(), call.workspace_size = bytes;
      runtime::StreamLauncher launcher(platform, *module, stream);
      kernel->launch(call, launcher);
    });
  }
  return functions;
}

}  // namespace ck_jit::check
