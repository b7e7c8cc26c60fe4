// The vendor's libraries that the program has loaded.
#pragma once

#include <cstddef>

namespace ck_jit::blas {

struct Vendor {
  const char* stem;  // of its file
  int not_supported, internal_error;
};

inline constexpr Vendor kRocblas = {"librocblas", 2, 6}, kHipblasLt = {"libhipblaslt", 7, 6};

/// Null if the library is not loaded, or lacks the function. RTLD_NEXT would miss a library that a
/// Python module brought in.
void* loaded_function(const char* stem, const char* name);

template <class Function>
Function* loaded_function(const char* stem, const char* name) {
  return reinterpret_cast<Function*>(loaded_function(stem, name));
}

/// Waits for the stream. Throws a Refusal if it is being captured.
void copy_to_host(void* to, const void* from, std::size_t bytes, void* stream);

}  // namespace ck_jit::blas
