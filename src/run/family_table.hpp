// The memory layer: from a problem and a device to loaded kernels, without a lock.
#pragma once

#include <array>
#include <atomic>
#include <cstdint>
#include <memory>
#include <vector>

#include "codegen/gemm/family.hpp"
#include "src/service/kernel_service.hpp"

namespace ck_jit::runtime {

/// A kernel that a family has chosen. Its code may be yet to come.
struct Slot {
  explicit Slot(codegen::GemmKernel chosen) : kernel(std::move(chosen)) {}

  const codegen::GemmKernel kernel;
  std::atomic<const Module*> module{nullptr};
  std::atomic<Kernel*> code{nullptr};  // null until it is first asked for, and for a tuned kernel
};

/// One family on one device.
struct Family {
  Family(Device& on, const GemmProblem& problem)
      : device(on),
        kernels(on.target(), problem, on.info.card()),
        generic(kernels.generic_kernel()),
        buckets(kernels.bucket_count()) {}

  Device& device;
  const codegen::GemmFamily kernels;
  Slot generic;
  std::vector<std::atomic<Slot*>> buckets;  // each null until a call falls in it

  std::uint64_t hash = 0;
  Family* next = nullptr;
};

/// Only grows, so what a reader holds stays valid.
class FamilyTable {
 public:
  Family* find(const GemmProblem& problem, int device) const {
    const std::uint64_t hash = codegen::GemmFamily::hash(problem);
    Family* family = buckets_[bucket_of(hash, device)].load(std::memory_order_acquire);
    while (family != nullptr && !(family->hash == hash && family->device.index == device &&
                                  family->kernels.contains(problem))) {
      family = family->next;
    }
    return family;
  }

  /// Checks the problem. Gives the family that is there, if another thread came first.
  Family& add(Device& device, const GemmProblem& problem);
  /// Gives the bucket a slot, unless it has one by now. `module` is null if it is yet to be loaded.
  Slot& fill(Family& family, int bucket, codegen::GemmKernel kernel, const Module* module);
  std::size_t size() const { return size_; }
  /// Makes every family choose its kernels again.
  void forget_choices();

 private:
  static constexpr int kBucketBits = 13;
  static std::size_t bucket_of(std::uint64_t hash, int device) {
    constexpr std::uint64_t kGoldenRatio = 0x9E3779B97F4A7C15;
    return (hash + device) * kGoldenRatio >> (64 - kBucketBits);
  }

  std::array<std::atomic<Family*>, std::size_t{1} << kBucketBits> buckets_{};
  std::atomic<std::size_t> size_{0};
  // Under the StateLock:
  std::vector<std::unique_ptr<Family>> families_;
  std::vector<std::unique_ptr<Slot>> slots_;
};

}  // namespace ck_jit::runtime
