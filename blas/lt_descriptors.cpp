// The numbers are those of hipblaslt.h, from ROCm 6.0 on.
#include "blas/lt_descriptors.hpp"

#include <cstring>

namespace ck_jit::blas::lt {
namespace {

template <class T>
bool take(const Attribute& attribute, T& member) {
  if (attribute.value == nullptr || attribute.bytes < sizeof member) return false;
  std::memcpy(static_cast<void*>(&member), attribute.value, sizeof member);
  return true;
}

}  // namespace

bool Layout::set(const Attribute& x) {
  switch (x.name) {
    case 0: return take(x, batch);
    case 1: return take(x, stride);
    case 2: return take(x, type);
    case 3: return take(x, order);
    case 4: return take(x, rows);
    case 5: return take(x, columns);
    case 6: return take(x, ld);
    default: return false;
  }
}

bool Operation::set(const Attribute& x) {
  switch (x.name) {
    case 0:
    case 1: return take(x, transposes.at(x.name));
    case 2: return take(x, epilogue);
    case 3: return take(x, bias);
    case 4: return take(x, bias_type);
    case 5:
    case 6: return take(x, scales.at(x.name - 5));
    case 7: return take(x, c_scale);
    case 8: return take(x, d_scale);
    case 10: return take(x, aux);
    case 11: return take(x, aux_ld);
    case 12: return take(x, aux_stride);
    case 13: return take(x, pointer_mode);
    case 14: return take(x, amax);
    case 22: return take(x, aux_type);
    case 31:
    case 32: return take(x, scale_modes.at(x.name - 31));
    case 102:
    case 103:
      // ROCm 6 has the pointers to lines' scales under these numbers.
      if (x.bytes == sizeof(float)) return take(x, limits.at(x.name - 102));
      scale_modes.at(x.name - 102) = kLineScales;
      return take(x, scales.at(x.name - 102));
    default: return false;
  }
}

// The search mode means nothing here.
bool Preference::set(const Attribute& x) {
  return x.name == 0 || (x.name == 1 && take(x, most_workspace));
}

}  // namespace ck_jit::blas::lt
