#include "python/native/context.hpp"

#include <ck_jit/types.hpp>

#include <string_view>
#include <vector>

namespace ck_jit::python {
namespace {

std::string_view platform_for(Device device) {
  if (device.platform == Platform::cpu) return "sim";
  return device.platform == Platform::hip ? "hip" : "cuda";
}

}  // namespace

const char* c_string(const std::string& text) {
  if (text.find('\0') == std::string::npos) return text.c_str();
  throw Error(Status::invalid_argument, "there is a null character in the text");
}

void check(ck_jit_status status) {
  if (status != CK_JIT_SUCCESS) throw Error(static_cast<Status>(status), ck_jit_last_error());
}

Problem parse_problem(const std::string& text) {
  ck_jit_problem* handle = nullptr;
  check(ck_jit_problem_parse(c_string(text), &handle));
  return {handle, ck_jit_problem_destroy};
}

Context::Context(const std::map<std::string, std::string>& options) {
  std::vector<ck_jit_option> list;
  list.reserve(options.size());
  for (const auto& [name, value] : options) list.push_back({c_string(name), c_string(value)});
  ck_jit_context* handle = nullptr;
  check(ck_jit_context_create(list.data(), list.size(), &handle));
  handle_.reset(handle);
}

ck_jit_device_info Context::device_info() const {
  ck_jit_device_info info{};
  info.struct_size = sizeof info;
  check(ck_jit_context_get_device_info(handle(), &info));
  return info;
}

void Context::check_platform(Device device) const {
  if (platform_ == nullptr) {
    // A thread with no CUDA context would otherwise open one on GPU 0, which it may never use.
    const DeviceScope scope(device.platform == Platform::cuda ? device : Device{});
    platform_ = device_info().platform;
  }
  if (platform_.load() == platform_for(device)) return;
  const std::string choice(device.platform == Platform::cpu ? "sim:gfx942" : platform_for(device));
  throw Error(Status::invalid_argument, "the tensors are on " + device.name() +
                                            ", but ck_jit's device is " + platform_.load() +
                                            ". Move them, or set CK_JIT_DEVICE=" + choice);
}

}  // namespace ck_jit::python
