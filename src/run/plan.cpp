#include "src/run/plan.hpp"

#include <algorithm>

#include "codegen/common/errors.hpp"
#include "src/run/choose.hpp"
#include "src/run/launch.hpp"

namespace ck_jit::runtime {

Plan::Plan(Engine& engine, const codegen::Problem& problem)
    : Plan(engine, problem, family_of(engine, problem)) {}

Plan::Plan(Engine& engine, const codegen::Problem& problem, Family& family)
    : device_(family.device),
      problem_(problem.clone()),
      family_(family.kernels),
      generic_{family.generic},
      buckets_(family_->bucket_count()) {
  problem.fields();  // the family has checked only what is compiled in
  engine.recorder.record(problem);
  engine.service.compile_missing(missing_code(engine, family, problem));
  if (generic_.kernel) generic_.module = load(engine, family, family.generic, problem);

  for (const int bucket : family_->buckets(problem)) {
    for (Slot& slot : choose(engine, family, bucket)) {
      if (!is_planned(family, slot, problem)) continue;
      const Module* module = load(engine, family, slot, problem);
      if (module == nullptr) continue;
      buckets_[bucket].push_back({slot, module});
      workspace_size_ =
          std::max(workspace_size_, family_->workspace_bound(problem, bucket, *slot.kernel));
    }
  }
}

void Plan::run(const void* args, Stream stream) const {
  if (const int current = device_.platform.current_device(); current != device_.index) {
    reject("this plan was made on device {}, but device {} is current. Make a plan for each device",
           device_.index, current);
  }
  codegen::Call call;
  if (!family_->bind(*problem_, args, call)) return;
  check_workspace(call, workspace_size_);
  family_->check_overlap(call);

  call.bucket = family_->planned_bucket(*problem_, call);
  if (const Loaded* special = select(*family_, buckets_[call.bucket], call)) {
    const std::size_t bytes = special->kernel->workspace_bytes(call);
    // Whatever more the caller gave stays unused, so that its size cannot change the result.
    if (bytes > workspace_size_ && !generic_.kernel) call.workspace = nullptr;
    const bool fits = !has_workspace(call) || bytes <= workspace_size_;
    if (fits && launch(device_, *special->kernel, *special->module, call, bytes, stream)) return;
  }
  const codegen::Kernel& generic = last_resort(generic_.kernel);
  launch(device_, generic, *generic_.module, call, 0, stream);
}

}  // namespace ck_jit::runtime
