#pragma once

#include "src/check/reference.hpp"

namespace ck_jit::check {

/// Its operands are GemmOperands.
const Reference& gemm_reference();

}  // namespace ck_jit::check
