#pragma once

#include <ck_jit/conv.h>

#include "src/check/reference.hpp"

namespace ck_jit::check {

const Reference& conv_reference(ck_jit_conv_op op);

}  // namespace ck_jit::check
