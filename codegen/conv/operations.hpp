// Convolution and its two gradients.
#pragma once

#include <ck_jit/conv.h>

#include "codegen/common/expression.hpp"
#include "codegen/common/operation.hpp"

namespace ck_jit::codegen::conv {

/// Refuses a number that this release does not know.
const Operation& operation_of(ck_jit_conv_op op);
bool is_conv(const Operation& operation);

const Vocabulary& conv_vocabulary();
ck_jit_conv_args default_args();

/// A tensor of the launch struct.
struct Role {
  const char* name;
  ck_jit_conv_tensor ck_jit_conv_args::* member;
};

/// Those that an operation has in the places of x, w and y. It writes the one that it is named for.
std::array<Role, 3> roles_of(ck_jit_conv_op op);

}  // namespace ck_jit::codegen::conv
