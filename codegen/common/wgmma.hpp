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

inline constexpr int kWgmmaColumnStep = 8;

/// Instructions that are committed together: `depth` along k, for each of `blocks` blocks of X.
struct WgmmaBatch {
  int blocks, depth;
  int least_columns;
};

/// The statement for a function with the parameters `sums[block][i]`, `x[block][k]`, `y[k]`, `adds`
/// and `trim`, the steps by which the columns fall short of the instruction's. Branches in C++
/// would move the sums between registers.
std::string wgmma_batch_source(Wgmma instruction, const WgmmaBatch& batch);

}  // namespace ck_jit::codegen
