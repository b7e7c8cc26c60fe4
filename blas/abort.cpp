// On a card that it was not built for, rocBLAS aborts when a routine first needs its products.
#include <dlfcn.h>
#include <execinfo.h>

#include <array>
#include <cstdio>
#include <cstdlib>
#include <string>
#include <string_view>

#include "blas/routine.hpp"

namespace {

// The public functions on this thread's stack, from the outermost in.
std::string routines_under_way(const char*& refusal) {
  std::array<void*, 128> frames{};
  std::string names;
  for (int i = backtrace(frames.data(), frames.size()); i-- > 0;) {
    Dl_info place{};
    // A call that never returns may be its function's last instruction.
    if (dladdr(static_cast<char*>(frames.at(i)) - 1, &place) == 0 || place.dli_sname == nullptr)
      continue;
    const std::string name = place.dli_sname;
    bool is_public = false;
    for (const char* prefix : {"rocblas_", "rocsolver_", "hipblas", "hipsolver"})
      is_public |= name.rfind(prefix, 0) == 0;
    if (!is_public || name == "rocblas_abort" || names.find(name) != std::string::npos) continue;
    names += (names.empty() ? "" : " > ") + name;
    if (const char* reason = ck_jit::blas::Routine::last_refusal(place.dli_sname)) refusal = reason;
  }
  return names.empty() ? "a routine that left no name on the stack" : names;
}

}  // namespace

/// It would load the products' library, and so abort.
CK_JIT_IN_VENDORS_PLACE void rocblas_initialize() {}

CK_JIT_IN_VENDORS_PLACE void rocblas_abort() {
  using namespace ck_jit::blas;
  const char* refusal = "it has no such routine";
  const std::string routines = routines_under_way(refusal);
  std::fprintf(stderr,
               "ck_jit: rocBLAS is aborting in %s, most likely as it was not built for this card. "
               "ck_jit did not serve that call: %s\n",
               routines.c_str(), refusal);
  if (const auto real = loaded_function<void()>(kRocblas.stem, "rocblas_abort")) real();
  std::abort();
}
