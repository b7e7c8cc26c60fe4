#include "src/run/plan.hpp"

#include <algorithm>
#include <tuple>

#include "codegen/common/errors.hpp"
#include "codegen/gemm/problem.hpp"
#include "codegen/gemm/problem_text.hpp"
#include "src/run/call.hpp"
#include "src/run/launch.hpp"

namespace ck_jit::runtime {

Plan::Plan(Engine& engine, const GemmProblem& problem)
    : Plan(engine, problem, family_of(engine, problem)) {}

Plan::Plan(Engine& engine, const GemmProblem& problem, Family& family)
    : device_(family.device),
      problem_(problem),
      family_(family.kernels),
      generic_{family.generic.kernel, nullptr},
      special_of_bucket_(family_.bucket_count(), -1),
      smallest_{max_size, max_size, max_size} {
  const GemmProblem resolved = codegen::resolve(problem);
  engine.recorder.record(codegen::to_fields(resolved));
  std::set<Kernel*> needed = {&code_of(engine, family, family.generic, resolved)};
  for (const int bucket : family_.buckets(problem)) {
    Slot& slot = choose(engine, family, bucket);
    if (slot.module == nullptr) needed.insert(&code_of(engine, family, slot, resolved));
  }
  engine.service.compile_missing(needed);
  generic_.module = &load_generic(engine, family, resolved);

  for (const int bucket : family_.buckets(problem)) {
    const codegen::Sizes sizes = family_.largest_sizes(problem, bucket);
    for (const auto size : {&codegen::Sizes::m, &codegen::Sizes::n}) {
      smallest_.*size = std::min(smallest_.*size, sizes.*size);
      largest_.*size = std::max(largest_.*size, sizes.*size);
    }
    Slot& slot = choose(engine, family, bucket);
    const Module* module = load_special(engine, family, slot, resolved);
    if (module == nullptr) continue;
    special_of_bucket_[bucket] = static_cast<int>(special_.size());
    special_.push_back({slot.kernel, module});
    workspace_size_ = std::max(
        workspace_size_, slot.kernel.workspace_bound(sizes, problem.batch * problem.outer_batch,
                                                     device_.info.compute_units));
  }
}

/// An automatic size may be anything at launch, though only the problem's own was loaded.
int Plan::nearest_bucket(codegen::GemmParams& call) const {
  const auto own = std::tuple(call.m, call.n);
  const auto clamp = [](std::int64_t size, std::int64_t low, std::int64_t high) {
    return static_cast<device::u32>(std::min(std::max(size, low), high));
  };
  call.m = clamp(call.m, smallest_.m, largest_.m);
  call.n = clamp(call.n, smallest_.n, largest_.n);
  const int bucket = family_.bucket_of(call);
  std::tie(call.m, call.n) = own;
  return bucket;
}

void Plan::run(const ck_jit_gemm_args& args, Stream stream) const {
  if (const int current = device_.platform.current_device(); current != device_.index) {
    reject("this plan was made on device {}, but device {} is current. Make a plan for each device",
           device_.index, current);
  }
  check_workspace(args, workspace_size_);
  codegen::GemmParams call;
  if (!family_.bind(problem_, args, call)) return;
  family_.check_overlap(call);

  if (const int index = special_of_bucket_[nearest_bucket(call)]; index >= 0) {
    const auto& [kernel, module] = special_[index];
    if (suits(kernel, generic_.kernel, call, device_)) {
      const std::size_t bytes = kernel.workspace_bytes(call, device_.info.compute_units);
      // Whatever more the caller gave stays unused, so that its size cannot change the result.
      void* const workspace = workspace_of(args);
      const bool fits = workspace == nullptr || bytes <= workspace_size_;
      if (fits && launch(device_, kernel, *module, call, workspace, bytes, stream)) return;
    }
  }
  launch(device_, generic_.kernel, *generic_.module, call, nullptr, 0, stream);
}

}  // namespace ck_jit::runtime
