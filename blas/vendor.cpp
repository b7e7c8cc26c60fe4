#include "blas/vendor.hpp"

#include <cstring>

#include "blas/library.hpp"
#include "src/system/shared_library.hpp"

namespace ck_jit::blas {

void* loaded_function(const char* stem, const char* name) {
  const std::string path = runtime::loaded_library_path(stem);
  void (*function)() = nullptr;
  if (!path.empty()) runtime::SharedLibrary({path}, Status::internal_error).find(name, function);
  return reinterpret_cast<void*>(function);
}

void copy_to_host(void* to, const void* from, std::size_t bytes, void* stream) {
  constexpr const char* kHip = "libamdhip64";
  constexpr int kDeviceToHost = 2;
  static const auto is_capturing = loaded_function<int(void*, int*)>(kHip, "hipStreamIsCapturing");
  static const auto synchronize = loaded_function<int(void*)>(kHip, "hipStreamSynchronize");
  static const auto copy =
      loaded_function<int(void*, const void*, std::size_t, int, void*)>(kHip, "hipMemcpyAsync");
  if (copy == nullptr) {  // so this is sim, whose memory is the host's
    std::memcpy(to, from, bytes);
    return;
  }
  if (int status = 0; stream != nullptr && is_capturing(stream, &status) == 0 && status != 0)
    throw Refusal("a graph is being captured, and this call must read device memory on the host");
  if (copy(to, from, bytes, kDeviceToHost, stream) != 0 || synchronize(stream) != 0)
    throw Failure("HIP could not copy the call's scalars or pointers to the host");
}

}  // namespace ck_jit::blas
