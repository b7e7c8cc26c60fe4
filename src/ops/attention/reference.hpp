// What the tools check and time attention with.
#pragma once

#include <ck_jit/attention.h>

#include "src/check/reference.hpp"

namespace ck_jit::check {

const Reference& attention_reference(ck_jit_attention_op op);

}  // namespace ck_jit::check
