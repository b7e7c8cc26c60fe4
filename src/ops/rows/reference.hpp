// What the tools check and time the row operations with.
#pragma once

#include <ck_jit/rows.h>

#include "src/check/reference.hpp"

namespace ck_jit::check {

const Reference& rows_reference(ck_jit_rows_op op);

}  // namespace ck_jit::check
