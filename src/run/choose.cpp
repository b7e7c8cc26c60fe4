#include "src/run/choose.hpp"

namespace ck_jit::runtime {
namespace {

void add_tuned(KernelService& service, Family& family, int bucket, Slots& slots) {
  const TuningKey key = family.tuning_key(bucket);
  std::optional<KernelService::Tuned> tuned = service.find_tuned(family.device, key);
  std::optional<StoredTuning> earlier;
  if (!tuned) earlier = service.stored_tuning(family.device, key);
  if (!tuned && !earlier) return;

  const std::string variant = tuned ? tuned->variant : earlier->variant;
  const codegen::KernelPtr kernel = candidate_with(*family.kernels, bucket, variant);
  if (!kernel) {
    return service.monitor().warn(
        "tuning", fmt::format("{} was tuned to {}, which this release lacks. Tune it again",
                              key.name, variant));
  }
  if (earlier)
    tuned = service.renew_tuned(family.device, key, *earlier, request_for(kernel, "").source);
  if (tuned) slots.emplace_back(Choice{kernel, true}, tuned->module);
}

Slots& fill(Engine& engine, Family& family, int bucket, bool is_tuned) {
  Slots slots;
  if (is_tuned) add_tuned(engine.service, family, bucket, slots);
  const codegen::Kernels kernels = family.kernels->kernels(bucket);
  // With no generic kernel, the first is still needed for calls that the tuned one refuses.
  using Tuned = codegen::Family::Tuned;
  const Tuned tuned =
      !slots.empty() && family.generic.kernel ? family.kernels->tuned_kernel() : Tuned::joins;
  const std::size_t first = tuned == Tuned::joins          ? 0
                            : tuned == Tuned::replaces_all ? kernels.size()
                                                           : 1;
  for (std::size_t i = first; i < kernels.size(); ++i) slots.emplace_back(Choice{kernels[i]});
  return engine.families.fill(family, bucket, std::move(slots));
}

/// Three dynamic sizes make over a thousand buckets, so the files are asked about all at once.
void choose_all(Engine& engine, Family& family, const std::vector<int>& buckets) {
  std::vector<int> open;
  std::vector<TuningKey> keys;
  for (const int bucket : buckets) {
    if (family.buckets.at(bucket) != nullptr) continue;
    open.push_back(bucket);
    keys.push_back(family.tuning_key(bucket));
  }
  const std::set<std::string> tuned = engine.service.tuned_among(family.device, keys);
  for (std::size_t i = 0; i < open.size(); ++i) {
    if (family.buckets.at(open[i]) == nullptr)  // another thread may be ahead
      fill(engine, family, open[i], tuned.count(keys[i].name) > 0);
  }
}

}  // namespace

Family* known_family(Engine& engine, const codegen::Problem& problem) {
  Platform* platform = engine.platform();
  return platform == nullptr ? nullptr : engine.families.find(problem, platform->current_device());
}

Family& family_of(Engine& engine, const codegen::Problem& problem) {
  if (Family* family = known_family(engine, problem)) return *family;
  problem.fields();  // a bad problem is the first thing to report, even with no GPU
  return engine.families.add(engine.current_device(), problem);
}

Slots& choose(Engine& engine, Family& family, int bucket) {
  if (Slots* slots = family.buckets.at(bucket)) return *slots;
  const TuningKey key = family.tuning_key(bucket);
  return fill(engine, family, bucket, !engine.service.tuned_among(family.device, {key}).empty());
}

codegen::KernelPtr candidate_with(const codegen::Family& family, int bucket,
                                  const std::string& variant) {
  for (const codegen::KernelPtr& kernel : family.candidates(bucket)) {
    if (kernel->variant() == variant) return kernel;
  }
  return nullptr;
}

Kernel& code_of(Engine& engine, Family& family, Slot& slot, const codegen::Problem& problem) {
  if (slot.code == nullptr) {
    slot.code = &engine.service.kernel(family.device, request_for(slot.kernel, to_text(problem)));
  }
  return *slot.code;
}

bool is_planned(const Family& family, const Slot& slot, const codegen::Problem& problem) {
  return slot.tuned || family.kernels->is_planned(problem, *slot.kernel);
}

std::set<Kernel*> missing_code(Engine& engine, Family& family, const codegen::Problem& problem) {
  std::set<Kernel*> missing;
  const auto add = [&](Slot& slot) {
    if (slot.kernel && slot.module == nullptr)
      missing.insert(&code_of(engine, family, slot, problem));
  };
  add(family.generic);
  const std::vector<int> buckets = family.kernels->buckets(problem);
  choose_all(engine, family, buckets);
  for (const int bucket : buckets) {
    for (Slot& slot : choose(engine, family, bucket)) {
      if (is_planned(family, slot, problem)) add(slot);
    }
  }
  return missing;
}

const Module* load(Engine& engine, Family& family, Slot& slot, const codegen::Problem& problem) {
  if (const Module* module = slot.module) return module;
  OnMiss on_miss = engine.service.options().on_miss;
  if (&slot == &family.generic || !family.generic.kernel) {  // there is nothing to fall back on
    const bool may_compile = on_miss == OnMiss::compile || on_miss == OnMiss::background;
    on_miss = may_compile ? OnMiss::compile : OnMiss::fail;
  }
  const Module* module =
      engine.service.load(code_of(engine, family, slot, problem), family.device, on_miss);
  if (module != nullptr) slot.module = module;
  return module;
}

}  // namespace ck_jit::runtime
