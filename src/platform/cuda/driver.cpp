#include "src/platform/cuda/driver.hpp"

#include <dlfcn.h>

#include "codegen/common/errors.hpp"

namespace ck_jit::runtime::cuda {
namespace {

const char* reason(const Driver& functions, Result result) {
  const char* text = nullptr;
  functions.error_string(result, &text);
  return text != nullptr ? text : "unknown error";
}

template <class Function>
void find(void* library, const char* symbol, Function& function) {
  function = reinterpret_cast<Function>(dlsym(library, symbol));
  if (function == nullptr) {
    fail(Status::no_device, "NVIDIA's driver has no {}: update it to one for CUDA 12 or later",
         symbol);
  }
}

Driver open_driver() {
  // By its soname, which finds the copy that the process already holds.
  void* library = dlopen("libcuda.so.1", RTLD_NOW | RTLD_LOCAL);
  if (library == nullptr) fail(Status::no_device, "cannot open NVIDIA's driver: {}", dlerror());
  Driver functions;
#define CK_JIT_FIND(name, symbol, parameters) find(library, #symbol, functions.name);
  CK_JIT_CUDA_FUNCTIONS(CK_JIT_FIND)
#undef CK_JIT_FIND
  if (const Result result = functions.init(0); result != 0) {
    fail(Status::no_device, "cannot start NVIDIA's driver: {}", reason(functions, result));
  }
  return functions;
}

}  // namespace

const Driver& driver() {
  static const Driver functions = open_driver();
  return functions;
}

void check(Result result, const char* action) {
  if (result == 0) return;
  fail(result == kOutOfMemory ? Status::out_of_memory : Status::device_error,
       "cannot {}: {} (CUDA error {})", action, reason(driver(), result), result);
}

}  // namespace ck_jit::runtime::cuda
