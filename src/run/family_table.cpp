#include "src/run/family_table.hpp"

namespace ck_jit::runtime {

Family& FamilyTable::add(Device& device, const GemmProblem& problem) {
  auto made = std::make_unique<Family>(device, problem);
  made->hash = codegen::GemmFamily::hash(problem);
  const StateLock lock;
  if (Family* found = find(problem, device.index)) return *found;
  Family& family = *families_.emplace_back(std::move(made));
  std::atomic<Family*>& bucket = buckets_[bucket_of(family.hash, device.index)];
  family.next = bucket;
  bucket = &family;
  ++size_;
  return family;
}

Slot& FamilyTable::fill(Family& family, int bucket, codegen::GemmKernel kernel,
                        const Module* module) {
  auto made = std::make_unique<Slot>(std::move(kernel));
  made->module = module;
  const StateLock lock;
  std::atomic<Slot*>& slot = family.buckets.at(bucket);
  if (slot == nullptr) slot = slots_.emplace_back(std::move(made)).get();
  return *slot;
}

void FamilyTable::forget_choices() {
  const StateLock lock;
  for (const auto& family : families_) {
    for (std::atomic<Slot*>& slot : family->buckets) slot = nullptr;
  }
}

}  // namespace ck_jit::runtime
