// How a pass is cut into tiles, and the choice among those that fit the registers and LDS.
#pragma once

#include <string>
#include <vector>

#include "codegen/attention/signature.hpp"
#include "codegen/common/instruction.hpp"

namespace ck_jit::codegen::attention {

/// The backward pass has a kernel that owns queries, and one that owns keys.
enum class Pass { forward, query_gradients, key_gradients };

/// How tiles reach the matrix instruction. Each has a folder in templates/attention/.
enum class Feed { staged, copied, hopper };

struct Tiling {
  Feed feed = Feed::staged;
  const Instruction* instruction = nullptr;
  int waves = 0, wave_rows = 0;
  int waves_n = 1;     // that share rows, and each sum some of their columns
  int tokens = 0;      // of the other side, in one tile
  bool holds = false;  // the workgroup's own tokens in registers

  int head_panel = 0, value_panel = 0;  // the columns that are summed at once
  int threads = 0, lds_bytes = 0;
  int blocks_per_cu = 2;
  int spare_registers = 0;  // of a lane, as estimated
  double cycles = 0;        // that a compute unit spends on a tile

  // Staged.
  int depth = 0, buffer_bytes = 0;  // of a panel
  bool keeps_keys = false;          // in registers, for MLA's values
  // Hopper.
  int own_stages = 0, head_stages = 0, value_stages = 0;
  bool overlaps = false;

  int rows() const { return waves / waves_n * wave_rows; }
  /// With Hopper's producer.
  int launched_threads() const { return threads + (feed == Feed::hopper ? 128 : 0); }
  std::string name() const;
};

/// A pass of a problem on a card: what its tilings are made for.
struct Job {
  const Signature& signature;
  Pass pass;
  const Hardware& hardware;
  bool generic;

  const Instruction& instruction() const;
  bool is_backward() const { return pass != Pass::forward; }
  bool sums_heads() const { return is_backward(); }
  bool sums_values() const { return pass != Pass::query_gradients; }
  /// The columns of all dot products, each padded to a multiple of `unit`.
  int dotted_columns(int unit) const;
  int summed_columns(const Tiling& t) const;
  int terms_bytes(const Tiling& t) const;
  /// A lane holds one page number.
  bool can_find_pages(int tokens) const;
  /// Whether tiles can go to LDS as they lie in memory, by copies of so many elements.
  bool can_copy(int elements) const;
};

/// The bytes of so many tokens in the layout of templates/attention/head_tile.hpp.
int head_tile_bytes(int tokens, int width);

/// Each gives all that fit LDS. Only the first is never empty.
std::vector<Tiling> staged_tilings(const Job& job);
std::vector<Tiling> copied_tilings(const Job& job);
std::vector<Tiling> hopper_tilings(const Job& job);

/// The registers of a thread of Hopper's producer, and of its consumers.
struct RegisterSplit {
  int producer, consumer;
};
RegisterSplit register_split(const Signature& signature, const Tiling& tiling);
/// The tokens in a box of Hopper's copy engine, or 0 if the pages are too odd for it.
int box_tokens_of(const Signature& signature, const Tiling& tiling);

/// Up to so many rows, a pass only streams the keys, and memory sets its pace.
inline constexpr std::int64_t kStreamingRows = 16;

/// The best first, and never none. A KV head of one sequence has `rows` own tokens.
std::vector<Tiling> rank_tilings(const Job& job, std::int64_t rows);

}  // namespace ck_jit::codegen::attention
