#include "src/run/family_table.hpp"

namespace ck_jit::runtime {

Family& FamilyTable::add(Device& device, const codegen::Problem& problem) {
  auto made = std::make_unique<Family>(device, problem);
  const StateLock lock;
  if (Family* found = find(problem, device.index)) return *found;
  Family& family = *families_.emplace_back(std::move(made));
  std::atomic<Family*>& chain = chains_[chain_of(family.hash, device.index)];
  family.next = chain;
  chain = &family;
  ++size_;
  return family;
}

Slots& FamilyTable::fill(Family& family, int bucket, Slots slots) {
  const StateLock lock;
  std::atomic<Slots*>& held = family.buckets.at(bucket);
  if (held == nullptr) held = &slots_.emplace_back(std::move(slots));
  return *held;
}

void FamilyTable::forget_choices() {
  const StateLock lock;
  for (const auto& family : families_) {
    for (std::atomic<Slots*>& slots : family->buckets) slots = nullptr;
  }
}

}  // namespace ck_jit::runtime
