// Hopper's matrix instruction. It names each of its sums' registers, so no template can spell it.
#pragma once

#include <ck_jit/types.hpp>

#include <functional>
#include <string>

namespace ck_jit::codegen {

/// 64 lines of X times `columns` lines of Y.
struct Wgmma {
  DType x, y;
  int columns;
  bool x_in_registers = false;
  bool x_along_k = true, y_along_k = true;
};

/// The statement for a function with the parameters `x`, a descriptor or four words; `y`, a
/// descriptor; and `adds`. `sum(i)` spells a thread's sum i.
std::string wgmma_source(const Wgmma& instruction, const std::function<std::string(int)>& sum);

}  // namespace ck_jit::codegen
