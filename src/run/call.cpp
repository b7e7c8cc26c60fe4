#include "src/run/call.hpp"

#include <algorithm>

#include "codegen/gemm/as_launched.hpp"
#include "codegen/gemm/problem.hpp"
#include "codegen/gemm/problem_text.hpp"
#include "src/run/launch.hpp"
#include "src/run/tuned_choice.hpp"

namespace ck_jit::runtime {
namespace {

using codegen::GemmParams;

const Module* load(Engine& engine, Family& family, Slot& slot, const GemmProblem& resolved,
                   OnMiss on_miss) {
  if (const Module* module = slot.module) return module;
  const Module* module =
      engine.service.load(code_of(engine, family, slot, resolved), family.device, on_miss);
  if (module != nullptr) slot.module = module;
  return module;
}

void warn_of_limit(KernelService& service) {
  service.monitor().warn("max_kernels",
                         "CK_JIT_MAX_KERNELS is reached, so new problems get generic kernels. Mark "
                         "the sizes that vary as dynamic");
}

Family* known_family(Engine& engine, const GemmProblem& problem) {
  Platform* platform = engine.platform();
  if (platform == nullptr) return nullptr;
  return engine.gemm_families.find(problem, platform->current_device());
}

/// Null for a new problem past max_kernels: families are never freed either.
Family* family_within_limit(Engine& engine, const GemmProblem& problem) {
  if (Family* family = known_family(engine, problem)) return family;
  KernelService& service = engine.service;
  const std::uint64_t held =
      std::max<std::uint64_t>(engine.gemm_families.size(), service.monitor().loaded_kernels);
  return held < service.options().max_kernels ? &family_of(engine, problem) : nullptr;
}

/// Takes the same launches, but compiles no size in, so all such problems share one family.
GemmProblem with_dynamic_sizes(GemmProblem p) {
  codegen::resolve(p);
  const auto widen = [](SizeRange& range, std::int64_t size, bool is_outer) {
    if (range.sizing == Sizing::dynamic) return;
    range = range.sizing == Sizing::automatic && is_outer ? dynamic() : dynamic(size, size);
  };
  const bool by_columns = p.d.layout == Layout::col_major;
  widen(p.m_range, p.m, !by_columns), widen(p.n_range, p.n, by_columns),
      widen(p.k_range, p.k, false);
  return p;
}

/// One call of gemm(), once its arguments are checked.
struct Call {
  Engine& engine;
  Family& family;
  const GemmProblem& problem;
  const ck_jit_gemm_args& args;
  GemmParams& params;
  Stream stream;
  bool generic_only;
  bool warm = true;

  void run() {
    Recorder& recorder = engine.recorder;
    if (recorder.is_on() && recorder.may_be_new(codegen::launch_hash(&family, problem, args))) {
      recorder.record(codegen::to_fields(codegen::as_launched(problem, args)));
    }
    if (generic_only) {
      warm = false;
      engine.service.monitor().fallbacks.add();
    }
    if (generic_only || !run_special(own_slot())) run_generic();
    if (warm) engine.service.monitor().memory_hits.add();
  }

  Slot& own_slot() {
    const int bucket = family.kernels.bucket_of(params);
    if (Slot* slot = family.buckets[bucket].load(std::memory_order_acquire)) return *slot;
    warm = false;
    return choose(engine, family, bucket);
  }

  bool run_special(Slot& slot) {
    const Device& device = family.device;
    if (!suits(slot.kernel, family.generic.kernel, params, device)) return false;
    const std::size_t bytes = slot.kernel.workspace_bytes(params, device.info.compute_units);
    void* const workspace = workspace_of(args);
    if (workspace != nullptr && args.workspace_size < bytes) {
      check_workspace(args, std::min(bytes, workspace_bound(slot.kernel)));
      return false;
    }

    const Module* module = slot.module.load(std::memory_order_acquire);
    if (module == nullptr) module = load_late(slot);
    return module != nullptr &&
           launch(device, slot.kernel, *module, params, workspace, bytes, stream);
  }

  std::size_t workspace_bound(const codegen::GemmKernel& kernel) const {
    const std::int64_t members = std::int64_t{params.batch} * params.outer_batch;
    return kernel.workspace_bound({params.m, params.n, params.k}, members,
                                  family.device.info.compute_units);
  }

  const Module* load_late(Slot& slot) {
    KernelService& service = engine.service;
    const Kernel* code = slot.code;
    const Module* module = nullptr;
    // A kernel that was launched is never unloaded, so the only bound is to stop loading.
    if (service.monitor().loaded_kernels >= service.options().max_kernels) {
      if (code == nullptr) warn_of_limit(service);
    } else if (code == nullptr || !code->is_absent()) {
      module = load_special(engine, family, slot, codegen::as_launched(problem, args));
    }
    warm = false;
    if (module == nullptr) service.monitor().fallbacks.add();
    return module;
  }

  void run_generic() {
    const Module* module = family.generic.module.load(std::memory_order_acquire);
    if (module == nullptr) {
      warm = false;
      module = &load_generic(engine, family, codegen::as_launched(problem, args));
    }
    launch(family.device, family.generic.kernel, *module, params, nullptr, 0, stream);
  }
};

}  // namespace

Family& family_of(Engine& engine, const GemmProblem& problem) {
  if (Family* family = known_family(engine, problem)) return *family;
  codegen::resolve(problem);  // a bad problem is the first thing to report, even with no GPU
  return engine.gemm_families.add(engine.current_device(), problem);
}

Slot& choose(Engine& engine, Family& family, int bucket) {
  if (Slot* slot = family.buckets.at(bucket)) return *slot;
  if (const auto tuned = tuned_choice(engine.service, family, bucket))
    return engine.gemm_families.fill(family, bucket, tuned->kernel, tuned->module);
  return engine.gemm_families.fill(family, bucket, family.kernels.kernel(bucket), nullptr);
}

Kernel& code_of(Engine& engine, Family& family, Slot& slot, const GemmProblem& resolved) {
  if (slot.code == nullptr) {
    slot.code =
        &engine.service.kernel(family.device, request_for(slot.kernel, codegen::to_text(resolved)));
  }
  return *slot.code;
}

const Module* load_special(Engine& engine, Family& family, Slot& slot,
                           const GemmProblem& resolved) {
  return load(engine, family, slot, resolved, engine.service.options().on_miss);
}

const Module& load_generic(Engine& engine, Family& family, const GemmProblem& resolved) {
  // There is nothing further to fall back on.
  const OnMiss on_miss = engine.service.options().on_miss;
  const bool may_compile = on_miss == OnMiss::compile || on_miss == OnMiss::background;
  return *load(engine, family, family.generic, resolved,
               may_compile ? OnMiss::compile : OnMiss::fail);
}

void gemm(Engine& engine, const GemmProblem& problem, const ck_jit_gemm_args& args, Stream stream) {
  const auto run = [&](Family& family, const GemmProblem& member, bool generic_only) {
    GemmParams params;
    if (!family.kernels.bind(member, args, params)) return;
    family.kernels.check_overlap(params);
    Call{engine, family, problem, args, params, stream, generic_only}.run();
  };
  if (Family* family = family_within_limit(engine, problem)) return run(*family, problem, false);
  const GemmProblem shared = with_dynamic_sizes(problem);
  warn_of_limit(engine.service);
  run(family_of(engine, shared), shared, true);
}

std::size_t workspace_size(Engine& engine, const GemmProblem& problem,
                           const ck_jit_gemm_args& args) {
  Family* const own = family_within_limit(engine, problem);
  if (own == nullptr) {
    codegen::resolve(problem);
    return 0;
  }
  Family& family = *own;
  GemmParams params;
  if (!family.kernels.bind(problem, args, params)) return 0;
  const codegen::GemmKernel& kernel =
      choose(engine, family, family.kernels.bucket_of(params)).kernel;
  if (!suits(kernel, family.generic.kernel, params, family.device)) return 0;
  return kernel.workspace_bytes(params, family.device.info.compute_units);
}

void prefetch(Engine& engine, const GemmProblem& problem) {
  const GemmProblem resolved = codegen::resolve(problem);
  const Device& device = engine.current_device();
  engine.recorder.record(codegen::to_fields(resolved));
  const std::string text = codegen::to_text(resolved);
  const codegen::GemmFamily family(device.target(), resolved, device.info.card());
  const auto fetch = [&](const codegen::GemmKernel& kernel) {
    engine.service.prefetch(engine.service.kernel(device, request_for(kernel, text)));
  };
  for (const int bucket : family.buckets(resolved)) fetch(family.kernel(bucket));
  fetch(family.generic_kernel());
}

}  // namespace ck_jit::runtime
