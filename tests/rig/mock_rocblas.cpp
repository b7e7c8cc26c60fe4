// As much of rocBLAS as libck_jit_blas.so calls, on a card that it was not built for.
#include <cstdlib>

namespace {

// The tests fill it in themselves.
struct Handle {
  void* stream;
  int pointer_mode, math_mode, asks_for_sizes;
};

constexpr int kInvalidSize = 4;

}  // namespace

extern "C" {

int rocblas_get_stream(const Handle* handle, void** stream) { return *stream = handle->stream, 0; }
int rocblas_get_pointer_mode(const Handle* handle, int* mode) {
  return *mode = handle->pointer_mode, 0;
}
int rocblas_get_math_mode(const Handle* handle, int* mode) { return *mode = handle->math_mode, 0; }
bool rocblas_is_device_memory_size_query(const Handle* handle) {
  return handle->asks_for_sizes != 0;
}

int rocblas_sgemm() { return kInvalidSize; }

void rocblas_abort() { std::abort(); }
void rocblas_initialize() { rocblas_abort(); }
void rocblas_ssyrk() { rocblas_abort(); }
}
