#include "blas/library.hpp"

#include <cstdio>
#include <mutex>

#include "src/system/shared_library.hpp"

namespace ck_jit::blas {
namespace {

// Such a fault would send every call to the vendor, and the user should know why.
[[noreturn]] void refuse_aloud(const char* reason) {
  static std::once_flag warned;
  std::call_once(warned, [&] {
    std::fprintf(stderr, "ck_jit: %s. The vendor's library gets what ck_jit cannot run\n", reason);
  });
  throw Refusal(reason);
}

Library load() try {
  const runtime::SharedLibrary file({CK_JIT_SONAME}, Status::internal_error);
  Library functions;
#define CK_JIT_REQUIRE(name) file.require("ck_jit_" #name, functions.name);
  CK_JIT_USED_FUNCTIONS(CK_JIT_REQUIRE)
#undef CK_JIT_REQUIRE
  return functions;
} catch (const Error& error) {
  refuse_aloud(error.what());
}

}  // namespace

const Library& library() {
  static const Library functions = load();
  return functions;
}

void check(ck_jit_status status) {
  if (status == CK_JIT_SUCCESS) return;
  const char* reason = library().last_error();
  if (status == CK_JIT_INVALID_ARGUMENT) throw Refusal(reason);
  if (status == CK_JIT_DEVICE_ERROR) throw Failure(reason);
  refuse_aloud(reason);
}

}  // namespace ck_jit::blas
