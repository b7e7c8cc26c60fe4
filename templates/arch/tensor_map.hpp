// A tensor as Hopper's copy engine knows it. Host and device compile this same text.
#pragma once

#include "templates/arch/integers.hpp"

namespace ck_jit::device::hopper {

struct alignas(64) TensorMap {
  u64 opaque[16];
};

}  // namespace ck_jit::device::hopper
