// How a pass is cut into tiles, and the choice among those that fit the registers and LDS.
#pragma once

#include <string>
#include <vector>

#include "codegen/attention/signature.hpp"
#include "codegen/common/instruction.hpp"

namespace ck_jit::codegen::attention {

/// The backward pass has a kernel that owns queries, and one that owns keys.
enum class Pass { forward, query_gradients, key_gradients };

struct Tiling {
  const Instruction* instruction = nullptr;
  int waves = 0, wave_rows = 0;
  int waves_n = 1;     // that share rows, and each sum some of their columns
  int tokens = 0;      // of the other side, in one tile
  bool holds = false;  // the workgroup's own tokens in registers

  // The columns of a panel: of dot products, and of the sums of each width.
  int depth = 0, head_panel = 0, value_panel = 0;
  int threads = 0, buffer_bytes = 0, lds_bytes = 0;
  int registers = 0;  // of a lane, as estimated

  int rows() const { return waves / waves_n * wave_rows; }
  std::string name() const;
};

/// The best first, and never none. A KV head of one sequence has `rows` own tokens.
std::vector<Tiling> rank_tilings(const Signature& signature, Pass pass, const Target& target,
                                 std::int64_t rows, bool generic);

}  // namespace ck_jit::codegen::attention
