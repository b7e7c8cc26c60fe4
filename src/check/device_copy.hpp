// One set of a launch's operands in device memory.
#pragma once

#include <cstddef>
#include <map>
#include <memory>
#include <utility>
#include <vector>

#include "src/check/tensor.hpp"
#include "src/platform/platform.hpp"

namespace ck_jit::check {

/// Null for 0 bytes.
std::shared_ptr<void> device_memory(runtime::Platform& platform, std::size_t bytes);

/// Each tensor is an allocation of exactly the bytes that it spans.
class DeviceCopy {
 public:
  explicit DeviceCopy(runtime::Platform& platform) : platform_(platform) {}

  /// Gives the address of the tensor's first element, or null if it is empty or absent.
  void* upload(const Tensor& tensor);
  /// A table, such as offsets or pointers.
  template <class T>
  T* upload(const std::vector<T>& values) {
    return static_cast<T*>(
        upload(static_cast<const void*>(values.data()), values.size() * sizeof(T)));
  }
  /// Keeps a host object as long as the copy: a launch struct, or an array that it points to.
  template <class T>
  T& keep(T object) {
    const auto kept = std::make_shared<T>(std::move(object));
    owned_.push_back(kept);
    return *kept;
  }

  /// Of an uploaded tensor.
  void* address(const Tensor& tensor, const Place& place) const;
  void* allocation_of(const Tensor& tensor) const;
  std::size_t bytes() const { return bytes_; }

 private:
  void* allocate(std::size_t bytes);
  void* upload(const void* values, std::size_t bytes);

  runtime::Platform& platform_;
  std::vector<std::shared_ptr<void>> owned_;
  std::map<const Tensor*, void*> allocations_;
  std::size_t bytes_ = 0;
};

}  // namespace ck_jit::check
