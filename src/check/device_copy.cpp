#include "src/check/device_copy.hpp"

#include "codegen/common/dtype.hpp"

namespace ck_jit::check {

std::shared_ptr<void> device_memory(runtime::Platform& platform, std::size_t bytes) {
  if (bytes == 0) return nullptr;
  return {platform.allocate(bytes), [&platform](void* memory) { platform.free(memory); }};
}

void* DeviceCopy::allocate(std::size_t bytes) {
  bytes_ += bytes;
  return owned_.emplace_back(device_memory(platform_, bytes)).get();
}

void* DeviceCopy::upload(const void* values, std::size_t bytes) {
  void* device = allocate(bytes);
  if (bytes > 0) platform_.copy_to_device(device, values, bytes);
  return device;
}

void* DeviceCopy::upload(const Tensor& tensor) {
  if (tensor.bytes() == 0) return nullptr;
  tensor.upload(platform_, allocations_[&tensor] = allocate(tensor.bytes()));
  return address(tensor, {});
}

void* DeviceCopy::address(const Tensor& tensor, const Place& place) const {
  const std::int64_t index = tensor.geometry().index(place, 0, 0);
  return static_cast<char*>(allocations_.at(&tensor)) + codegen::bytes_of(tensor.dtype(), index);
}

void* DeviceCopy::allocation_of(const Tensor& tensor) const {
  return tensor.bytes() == 0 ? nullptr : allocations_.at(&tensor);
}

}  // namespace ck_jit::check
