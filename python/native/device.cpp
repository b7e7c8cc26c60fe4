#include "python/native/device.hpp"

#include <map>

#include "src/system/shared_library.hpp"

namespace ck_jit::python {
namespace {

using runtime::SharedLibrary;

struct Hip {
  Hip() {
    const SharedLibrary library("libamdhip64", {"libamdhip64.so"}, Status::no_device);
    library.require("hipGetDevice", get_device);
    library.require("hipSetDevice", set_device);
    library.require("hipStreamSynchronize", synchronize);
    library.require("hipGetErrorString", error_string);
    library.require("hipGetLastError", clear_error);
  }

  /// From ROCm 7 a failure sticks, and the framework would take it for its own.
  void check(int result, const char* action, Device device) const {
    if (result == 0) return;
    clear_error();
    throw Error(Status::device_error, std::string("HIP could not ") + action + " " + device.name() +
                                          ": " + error_string(result));
  }

  int (*get_device)(int*) = nullptr;
  int (*set_device)(int) = nullptr;
  int (*synchronize)(void*) = nullptr;
  const char* (*error_string)(int) = nullptr;
  int (*clear_error)() = nullptr;
};

struct Cuda {
  Cuda() {
    const SharedLibrary library({"libcuda.so.1"}, Status::no_device);
    library.require("cuCtxGetDevice", get_device);
    library.require("cuDevicePrimaryCtxRetain", retain_context);
    library.require("cuCtxPushCurrent_v2", push_context);
    library.require("cuCtxPopCurrent_v2", pop_context);
    library.require("cuStreamSynchronize", synchronize);
    library.require("cuGetErrorString", error_string);
  }

  void check(int result, const char* action, Device device) const {
    if (result == 0) return;
    const char* reason = nullptr;
    error_string(result, &reason);
    throw Error(Status::device_error, std::string("CUDA could not ") + action + " " +
                                          device.name() + ": " +
                                          (reason != nullptr ? reason : "unknown error"));
  }

  int (*get_device)(int*) = nullptr;
  int (*retain_context)(void**, int) = nullptr;
  int (*push_context)(void*) = nullptr;
  int (*pop_context)(void**) = nullptr;
  int (*synchronize)(void*) = nullptr;
  int (*error_string)(int, const char**) = nullptr;
};

template <class Driver>
const Driver& loaded() {
  static const Driver driver;
  return driver;
}

}  // namespace

std::string Device::name() const {
  if (platform == Platform::cpu) return "the CPU";
  return (platform == Platform::hip ? "hip:" : "cuda:") + std::to_string(index);
}

DeviceScope::DeviceScope(Device device) : device_(device) {
  if (device.platform == Platform::hip) {
    const auto& hip = loaded<Hip>();
    hip.check(hip.get_device(&previous_), "switch to", device);
    if (previous_ == device.index) return;
    hip.check(hip.set_device(device.index), "switch to", device);
    changed_ = true;
  } else if (device.platform == Platform::cuda) {
    const auto& cuda = loaded<Cuda>();
    if (cuda.get_device(&previous_) == 0 && previous_ == device.index) return;
    // They are never released, as the kernels that are loaded in them stay.
    thread_local std::map<int, void*> contexts;
    void*& context = contexts[device.index];
    if (context == nullptr) {
      cuda.check(cuda.retain_context(&context, device.index), "switch to", device);
    }
    cuda.check(cuda.push_context(context), "switch to", device);
    changed_ = true;
  }
}

// NOLINTNEXTLINE(bugprone-exception-escape): the constructor has loaded the driver
DeviceScope::~DeviceScope() {
  if (!changed_) return;
  if (device_.platform == Platform::hip) {
    loaded<Hip>().set_device(previous_);
  } else {
    void* context = nullptr;
    loaded<Cuda>().pop_context(&context);
  }
}

void DeviceScope::synchronize(void* stream) const {
  if (device_.platform == Platform::hip) {
    loaded<Hip>().check(loaded<Hip>().synchronize(stream), "finish the work on", device_);
  } else if (device_.platform == Platform::cuda) {
    loaded<Cuda>().check(loaded<Cuda>().synchronize(stream), "finish the work on", device_);
  }
}

}  // namespace ck_jit::python
