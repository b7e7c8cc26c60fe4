// Attention, its backward pass, and the merging of two results.
#pragma once

#include <ck_jit/attention.h>

#include "codegen/common/expression.hpp"
#include "codegen/common/operation.hpp"

namespace ck_jit::codegen::attention {

/// Refuses a number that this release does not know.
const Operation& operation_of(ck_jit_attention_op op);
bool is_attention(const Operation& operation);

/// Of a score or a mask. `field` names it in messages.
Vocabulary vocabulary_of(std::string_view field);

ck_jit_attention_args default_args();

}  // namespace ck_jit::codegen::attention
