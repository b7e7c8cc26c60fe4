#include "src/gemm/gemm.hpp"

#include <algorithm>

#include "codegen/problem.hpp"
#include "codegen/problem_text.hpp"
#include "src/gemm/as_launched.hpp"
#include "src/gemm/launch.hpp"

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

/// One call of gemm(), once its arguments are checked.
struct Call {
  Engine& engine;
  Family& family;
  const GemmProblem& problem;
  const ck_jit_gemm_args& args;
  GemmParams& params;
  Stream stream;
  bool warm = true;

  void run() {
    Recorder& recorder = engine.recorder;
    if (recorder.is_on() && recorder.may_be_new(launch_hash(&family, problem, args))) {
      recorder.record(codegen::to_fields(as_launched(problem, args)));
    }
    const int cell = family.kernels.cell_of(params);
    Slot* slot = family.cells[cell].load(std::memory_order_acquire);
    if (slot == nullptr) {
      warm = false;
      slot = &choose(engine, family, cell);
    }
    if (!run_special(*slot)) run_generic();
    if (warm) engine.service.monitor().memory_hits.add();
  }

  bool run_special(Slot& slot) {
    const Device& device = family.device;
    if (!suits(slot.kernel, family.generic.kernel, params, device)) return false;
    const std::size_t bytes = slot.kernel.workspace_bytes(params, device.info.compute_units);
    // Without a size it is as large as some plan asked for, and that may hold another kernel.
    void* const workspace = args.workspace_size == 0 ? nullptr : args.workspace;
    if (workspace != nullptr && args.workspace_size < bytes) {
      check_workspace(args, std::min(bytes, workspace_bound(slot.kernel)));
      return false;
    }

    const Module* module = slot.module.load(std::memory_order_acquire);
    if (module == nullptr) module = load_late(slot);
    if (module == nullptr) return false;
    launch(device, slot.kernel, *module, params, workspace, bytes, stream);
    return true;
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
      if (code == nullptr)
        service.monitor().warn("max_kernels",
                               "CK_JIT_MAX_KERNELS is reached, so new problems get generic "
                               "kernels. Mark the sizes that vary as dynamic");
    } else if (code == nullptr || !code->is_absent()) {
      module = load_special(engine, family, slot, as_launched(problem, args));
    }
    warm = false;
    if (module == nullptr) service.monitor().fallbacks.add();
    return module;
  }

  void run_generic() {
    const Module* module = family.generic.module.load(std::memory_order_acquire);
    if (module == nullptr) {
      warm = false;
      module = &load_generic(engine, family, as_launched(problem, args));
    }
    launch(family.device, family.generic.kernel, *module, params, nullptr, 0, stream);
  }
};

}  // namespace

Family& family_of(Engine& engine, const GemmProblem& problem) {
  if (Platform* platform = engine.platform()) {
    if (Family* family = engine.gemm_families.find(problem, platform->current_device()))
      return *family;
  }
  codegen::resolve(problem);  // a bad problem is the first thing to report, even with no GPU
  return engine.gemm_families.add(engine.current_device(), problem);
}

Slot& choose(Engine& engine, Family& family, int cell) {
  if (Slot* slot = family.cells.at(cell)) return *slot;
  const codegen::GemmFamily& kernels = family.kernels;
  if (const auto tuned = engine.service.find_tuned(family.device, kernels.cell_name(cell))) {
    return engine.gemm_families.fill(
        family, cell, {kernels.target(), kernels.signature(), codegen::parse_tile(tuned->variant)},
        tuned->module);
  }
  return engine.gemm_families.fill(family, cell, kernels.kernel(cell), nullptr);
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
  Family& family = family_of(engine, problem);
  GemmParams params;
  if (family.kernels.bind(problem, args, params))
    Call{engine, family, problem, args, params, stream}.run();
}

std::size_t workspace_size(Engine& engine, const GemmProblem& problem,
                           const ck_jit_gemm_args& args) {
  Family& family = family_of(engine, problem);
  GemmParams params;
  if (!family.kernels.bind(problem, args, params)) return 0;
  const codegen::GemmKernel& kernel = choose(engine, family, family.kernels.cell_of(params)).kernel;
  if (!suits(kernel, family.generic.kernel, params, family.device)) return 0;
  return kernel.workspace_bytes(params, family.device.info.compute_units);
}

void prefetch(Engine& engine, const GemmProblem& problem) {
  const GemmProblem resolved = codegen::resolve(problem);
  const Device& device = engine.current_device();
  engine.recorder.record(codegen::to_fields(resolved));
  const std::string text = codegen::to_text(resolved);
  for (const codegen::GemmKernel& kernel : codegen::list_kernels(device.target(), resolved)) {
    engine.service.prefetch(engine.service.kernel(device, request_for(kernel, text)));
  }
}

}  // namespace ck_jit::runtime
