#include "src/run/call.hpp"

#include <algorithm>

#include "src/run/choose.hpp"
#include "src/run/launch.hpp"

namespace ck_jit::runtime {
namespace {

using codegen::Problem;

void warn_of_limit(KernelService& service) {
  service.monitor().warn("max_kernels",
                         "CK_JIT_MAX_KERNELS is reached, so new problems get generic kernels. Mark "
                         "the sizes that vary as dynamic");
}

/// Past max_kernels nothing is kept of a new problem: it runs as a `stand_in` with dynamic sizes,
/// whose family many share.
Family& family_within_limit(Engine& engine, const Problem& problem, codegen::ProblemPtr& stand_in) {
  if (Family* family = known_family(engine, problem)) return *family;
  KernelService& service = engine.service;
  const std::uint64_t held =
      std::max<std::uint64_t>(engine.families.size(), service.monitor().loaded_kernels);
  if (held >= service.options().max_kernels) stand_in = problem.with_dynamic_sizes();
  if (stand_in) warn_of_limit(service);
  return family_of(engine, stand_in ? *stand_in : problem);
}

/// One call of run(), once it is bound.
struct Runner {
  Engine& engine;
  Family& family;
  const Problem& problem;
  const void* args;
  codegen::Call& call;
  Stream stream;
  Allocator allocator;
  bool warm = true;

  void record() {
    Recorder& recorder = engine.recorder;
    if (!recorder.is_on()) return;
    const std::uint64_t hash = problem.family_hash() ^ problem.launch_hash(args) ^
                               reinterpret_cast<std::uintptr_t>(&family);
    if (recorder.may_be_new(hash)) recorder.record(*problem.as_launched(args));
  }

  /// False if the generic kernel must run it.
  bool run_special() {
    Slots* slots = family.buckets[call.bucket].load(std::memory_order_acquire);
    if (slots == nullptr) {
      warm = false;
      slots = &choose(engine, family, call.bucket);
    }
    Slot* const slot = select(*family.kernels, *slots, call);
    if (slot == nullptr) return false;

    const codegen::Kernel& kernel = *slot->kernel;
    const std::size_t bytes = kernel.workspace_bytes(call);
    if (has_workspace(call) && call.workspace_size < bytes) {
      // Only a call that no plan foresees, such as a misaligned one, may need more than the bound.
      const auto launched = problem.as_launched(args);
      check_workspace(
          call, std::min(bytes, family.kernels->workspace_bound(*launched, call.bucket, kernel)));
      if (family.generic.kernel) return false;
      call.workspace = nullptr;
    }
    const Module* module = slot->module.load(std::memory_order_acquire);
    if (module == nullptr) module = load_late(*slot);
    if (module == nullptr) return false;
    if (bytes > 0 && !has_workspace(call) && allocator.allocate != nullptr) {
      call.workspace = allocator.allocate(bytes, allocator.user_data);
      call.workspace_size = bytes;
    }
    return launch(family.device, kernel, *module, call, bytes, stream);
  }

  const Module* load_late(Slot& slot) {
    KernelService& service = engine.service;
    const Kernel* code = slot.code;
    const Module* module = nullptr;
    const bool may_fall_back = family.generic.kernel != nullptr;
    // A kernel that was launched is never unloaded, so the only bound is to stop loading.
    if (may_fall_back && service.monitor().loaded_kernels >= service.options().max_kernels) {
      if (code == nullptr) warn_of_limit(service);
    } else if (!may_fall_back || code == nullptr || !code->is_absent()) {
      const codegen::ProblemPtr launched = problem.as_launched(args);
      if (family.kernels->loads_buckets_whole()) compile_bucket(*launched);
      module = load(engine, family, slot, *launched);
    }
    if (module == nullptr) count_fallback();
    warm = false;
    return module;
  }

  void compile_bucket(const Problem& launched) {
    std::set<Kernel*> missing;
    for (Slot& slot : choose(engine, family, call.bucket)) {
      if (slot.module == nullptr) missing.insert(&code_of(engine, family, slot, launched));
    }
    engine.service.compile_missing(missing);
  }

  void count_fallback() {
    warm = false;
    engine.service.monitor().fallbacks.add();
  }

  void run_generic() {
    const codegen::Kernel& kernel = last_resort(family.generic.kernel);
    const Module* module = family.generic.module.load(std::memory_order_acquire);
    if (module == nullptr) {
      warm = false;
      module = load(engine, family, family.generic, *problem.as_launched(args));
    }
    launch(family.device, kernel, *module, call, 0, stream);
  }
};

}  // namespace

void run(Engine& engine, const Problem& problem, const void* args, Stream stream,
         Allocator allocator) {
  codegen::ProblemPtr stand_in;
  Family& family = family_within_limit(engine, problem, stand_in);
  codegen::Call call;
  if (!family.kernels->bind(stand_in ? *stand_in : problem, args, call)) return;
  family.kernels->check_overlap(call);

  Runner runner = {engine, family, problem, args, call, stream, allocator};
  runner.record();
  if (stand_in) runner.count_fallback();
  if (stand_in || !runner.run_special()) runner.run_generic();
  if (runner.warm) engine.service.monitor().memory_hits.add();
}

std::size_t workspace_size(Engine& engine, const Problem& problem, const void* args) {
  codegen::ProblemPtr stand_in;
  Family& family = family_within_limit(engine, problem, stand_in);
  codegen::Call call;
  if (!family.kernels->bind(stand_in ? *stand_in : problem, args, call) || stand_in) return 0;
  const Slot* slot = select(*family.kernels, choose(engine, family, call.bucket), call);
  return slot == nullptr ? 0 : slot->kernel->workspace_bytes(call);
}

void prefetch(Engine& engine, const Problem& problem) {
  Family& family = family_of(engine, problem);
  problem.fields();  // the family has checked only what is compiled in
  engine.recorder.record(problem);
  for (Kernel* code : missing_code(engine, family, problem)) engine.service.prefetch(*code);
}

void prefetch_launch(Engine& engine, const Problem& problem, const void* args) {
  codegen::ProblemPtr stand_in;
  Family& family = family_within_limit(engine, problem, stand_in);
  codegen::Call call;
  if (stand_in || !family.kernels->bind(problem, args, call)) return;
  const codegen::ProblemPtr launched = problem.as_launched(args);
  const auto add = [&](Slot& slot) {
    if (slot.kernel && slot.module == nullptr)
      engine.service.compile_ahead(code_of(engine, family, slot, *launched));
  };
  Slots& slots = choose(engine, family, call.bucket);
  Slot* const selected = select(*family.kernels, slots, call);
  add(selected != nullptr ? *selected : family.generic);
  if (selected != nullptr && family.kernels->loads_buckets_whole())
    std::for_each(slots.begin(), slots.end(), add);
}

}  // namespace ck_jit::runtime
