// The memory layer: from a problem and a device to loaded kernels, without a lock.
#pragma once

#include <array>
#include <atomic>
#include <cstdint>
#include <list>
#include <memory>
#include <vector>

#include "src/run/select.hpp"
#include "src/service/kernel_service.hpp"

namespace ck_jit::runtime {

/// A kernel that a family has chosen. Its code may be yet to come.
struct Slot : Choice {
  explicit Slot(Choice chosen, const Module* loaded = nullptr)
      : Choice(std::move(chosen)), module(loaded) {}

  std::atomic<const Module*> module;
  std::atomic<Kernel*> code{nullptr};  // null until it is first asked for, and for a tuned kernel
};

/// A bucket's kernels, a tuned one first.
using Slots = std::list<Slot>;

/// One family on one device.
struct Family {
  Family(Device& on, const codegen::Problem& problem)
      : device(on),
        operation(problem.operation()),
        kernels(problem.family(on.target(), on.info.card())),
        generic({kernels->generic()}),
        buckets(kernels->bucket_count()),
        hash(problem.family_hash()) {}

  TuningKey tuning_key(int bucket) const {
    return {kernels->bucket_name(bucket), operation.digest};
  }

  Device& device;
  const codegen::Operation& operation;
  const codegen::FamilyPtr kernels;
  Slot generic;                              // its kernel may be null
  std::vector<std::atomic<Slots*>> buckets;  // each null until a call falls in it

  const std::uint64_t hash;
  Family* next = nullptr;
};

/// Only grows, so what a reader holds stays valid.
class FamilyTable {
 public:
  Family* find(const codegen::Problem& problem, int device) const {
    const std::uint64_t hash = problem.family_hash();
    Family* family = chains_[chain_of(hash, device)].load(std::memory_order_acquire);
    while (family != nullptr &&
           !(family->hash == hash && family->device.index == device &&
             &family->operation == &problem.operation() && family->kernels->contains(problem))) {
      family = family->next;
    }
    return family;
  }

  /// Checks the problem. Gives the family that is there, if another thread came first.
  Family& add(Device& device, const codegen::Problem& problem);
  /// Gives the bucket these slots, unless it has some by now.
  Slots& fill(Family& family, int bucket, Slots slots);
  std::size_t size() const { return size_; }
  /// Makes every family choose its kernels again.
  void forget_choices();

 private:
  static constexpr int kChainBits = 13;
  static std::size_t chain_of(std::uint64_t hash, int device) {
    constexpr std::uint64_t kGoldenRatio = 0x9E3779B97F4A7C15;
    return (hash + device) * kGoldenRatio >> (64 - kChainBits);
  }

  std::array<std::atomic<Family*>, std::size_t{1} << kChainBits> chains_{};
  std::atomic<std::size_t> size_{0};
  // Under the StateLock:
  std::vector<std::unique_ptr<Family>> families_;
  std::list<Slots> slots_;
};

}  // namespace ck_jit::runtime
