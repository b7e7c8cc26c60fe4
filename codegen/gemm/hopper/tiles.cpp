// The tiles that Hopper's loop offers for a signature.
#include <algorithm>
#include <initializer_list>
#include <set>
#include <string>

#include "codegen/common/dtype.hpp"
#include "codegen/gemm/hopper/geometry.hpp"
#include "codegen/gemm/hopper/hopper_loop.hpp"
#include "codegen/gemm/problem.hpp"

namespace ck_jit::codegen::hopper {
namespace {

bool is_multiplied(DType type) {
  return is_half(type) || type == DType::i8 || type == DType::f8e4m3 || type == DType::f8e5m2;
}

bool takes_weights(const Signature& s) {
  const Scale& scale = s.b_scale;
  const bool fits_stages = !varies_along_k(scale) || scale.size % 512 == 0 || 256 % scale.size == 0;
  // f16 lacks the range for fp4's conversion, and for MX's scales.
  const bool needs_bf16 = s.b.dtype == DType::f4e2m1 || bits_of(scale.dtype) == 8;
  // Zero points of another type would be rounded before they are subtracted.
  return (bits_of(s.b.dtype) == 4 || is_multiplied(s.b.dtype)) && s.b.layout == Layout::col_major &&
         fits_stages && (!scale.zero_points || scale.dtype == s.a.dtype) &&
         !varies_along_k(s.a_scale) && (!needs_bf16 || s.a.dtype == DType::bf16);
}

bool packs_aligned(const Signature& s) {
  const std::int64_t line = s.b.layout == Layout::col_major ? s.sizes.k : s.sizes.n;
  return s.sizes.k * bits_of(s.a.dtype) % 128 == 0 && line * bits_of(s.b.dtype) % 128 == 0;
}

struct Cluster {
  int m, n, k;
};

constexpr Cluster kAlone = {1, 1, 1}, kM2 = {2, 1, 1}, kN2 = {1, 2, 1}, kN4 = {1, 4, 1};
constexpr Cluster kK2 = {1, 1, 2}, kK3 = {1, 1, 3}, kK4 = {1, 1, 4}, kK8 = {1, 1, 8};
constexpr Cluster kM2K2 = {2, 1, 2}, kM2N2 = {2, 2, 1}, kM4 = {4, 1, 1};

enum Trait : unsigned {
  kSwapped = 1,
  kSplits = 2,
  kTwoTeams = 4,
  kHalfShared = 8,  // leaves room for a block of the next grid
  kShifts = 16,
  kTrims = 32,
};

using Ints = std::initializer_list<int>;

class MenuWriter {
 public:
  explicit MenuWriter(const Signature& signature) : signature_(signature) {}

  /// Adds every new combination that the hardware can run, with as many stages as fit. A panel is
  /// 128 bytes of B along k, or 128 elements if those are fewer.
  void add(Ints ms, Ints ns, int panels, int warpgroups, std::initializer_list<Cluster> clusters,
           unsigned traits = 0, int residents = 1) {
    Tile tile;
    tile.loop = &hopper_loop();
    tile.k = panels * 128 * 8 / std::max(bits_of(signature_.b.dtype), 8);
    Teams{warpgroups, (traits & kTwoTeams) != 0 ? 2 : 1}.put_in(tile);
    tile.swapped = (traits & kSwapped) != 0, tile.splits = (traits & kSplits) != 0;
    tile.shifts = (traits & kShifts) != 0, tile.trims = (traits & kTrims) != 0;
    tile.residents = residents;
    for (const int m : ms) {
      for (const int n : ns) {
        for (const Cluster& cluster : clusters) {
          tile.m = m, tile.n = n;
          tile.cluster_m = cluster.m, tile.cluster_n = cluster.n, tile.cluster_k = cluster.k;
          add_deepest(tile, (traits & kHalfShared) != 0 ? kHalfSharedBytes
                                                        : shared_bytes_of_each(residents));
        }
      }
    }
  }

  std::vector<Tile> tiles;

 private:
  void add_deepest(Tile tile, int shared_bytes) {
    if (tile.splits && signature_.embedding.is_embedded) return;
    // These have no registers left to find their groups.
    const Teams teams = Teams::of(tile);
    const bool is_crowded = (teams.count > 1 && tile.n > 128) ||
                            (teams.warpgroups == 3 && !signature_.epilogue.operands.empty());
    if (signature_.groups.count > 0 && is_crowded) return;
    // The largest has none to copy the rows of D that the copy engine cannot store.
    const bool may_copy = signature_.sizes.n == kDynamic || signature_.sizes.n % 8 != 0;
    if (may_copy && tile.m * tile.n >= 256 * 192 && !tile.splits) return;
    const int least = form_of(signature_) == Form::scalar ? 2 : 3;
    const int fitting = shared_bytes / Geometry(signature_, tile).stage_bytes;
    for (tile.stages = std::min(fitting, kMaxStages); tile.stages >= least; --tile.stages) {
      const Geometry geometry(signature_, tile);
      if (!geometry.valid || geometry.shared_bytes > shared_bytes) continue;
      if (seen_.insert(to_text(tile)).second) tiles.push_back(tile);
      return;
    }
  }

  const Signature& signature_;
  std::set<std::string> seen_;
};

// Many tiles of few steps: blocks that share a multiprocessor hide each other's ends.
void write_residents(MenuWriter& w, int residents) {
  w.add({32, 64}, {32, 64, 128}, 1, 1, {kAlone}, 0, residents);
  w.add({16}, {64, 128}, 1, 1, {kAlone}, kSwapped, residents);
  w.add({128}, {16, 32, 64}, 1, 1, {kAlone}, 0, residents);
}

// Each menu starts with its short list.

void write_matrix_menu(MenuWriter& w, Menu menu) {
  w.add({128}, {64, 96, 128, 160, 256}, 1, 2, {kM2});
  w.add({256}, {128}, 1, 2, {kN2});
  w.add({128}, {192}, 1, 1, {kM2}, kTwoTeams);
  w.add({128}, {128}, 1, 1, {kN2}, kTwoTeams);
  w.add({128}, {192}, 1, 2, {kM2});
  w.add({128}, {64}, 1, 1, {kM2}, kTwoTeams);
  w.add({64}, {128}, 1, 1, {kM2}, kTwoTeams);
  w.add({128}, {64, 128}, 1, 2, {kK4});
  w.add({128}, {64}, 1, 2, {kN2}, kSplits);
  w.add({64}, {32, 64}, 2, 1, {kAlone, kK2});
  w.add({64}, {32}, 2, 1, {kK4});
  w.add({64}, {96}, 1, 1, {kAlone});
  w.add({64}, {64}, 2, 1, {kAlone}, kSplits);
  w.add({16, 32}, {32}, 2, 1, {kAlone}, kHalfShared);
  w.add({32}, {64}, 2, 1, {kAlone}, kHalfShared);
  w.add({16}, {64}, 2, 1, {kAlone, kK2, kK4}, kSwapped | kHalfShared);
  write_residents(w, 3);
  w.add({32}, {64}, 1, 1, {kAlone}, 0, 4);
  w.add({64}, {32}, 1, 1, {kAlone}, 0, 4);
  w.add({256}, {160}, 1, 2, {kN2});
  w.add({192}, {192}, 1, 3, {kM2});
  w.add({192}, {64}, 1, 3, {kN2});
  w.add({128}, {64, 128, 192, 256}, 1, 2, {kN2});
  w.add({128}, {64}, 1, 1, {kN2}, kTwoTeams);
  w.add({64}, {128}, 1, 1, {kAlone, kN2}, kTwoTeams);
  w.add({128}, {128}, 1, 2, {kM2}, kSplits);
  w.add({64}, {32, 48, 64}, 2, 1, {kN4});
  w.add({64}, {64}, 2, 1, {kM2, kK4});
  w.add({8}, {64}, 2, 1, {kAlone}, kSwapped | kHalfShared);
  w.add({8}, {48}, 2, 1, {kK4}, kSwapped | kHalfShared);
  if (menu == Menu::short_list) return;

  for (const int residents : {2, 4}) write_residents(w, residents);
  w.add({128}, {64}, 1, 2, {kAlone}, 0, 2);
  w.add({192}, {64, 96, 128, 160, 192}, 1, 3, {kAlone, kN2});
  w.add({192}, {128, 192}, 1, 3, {kM2, kK2});
  w.add({256}, {64, 80, 112, 144, 160, 192}, 1, 2, {kN2});
  w.add({128}, {240}, 1, 2, {kM2});
  w.add({128}, {112, 192, 256}, 1, 2, {kAlone, kN2});
  w.add({128}, {192, 256}, 1, 2, {kAlone, kM2}, kSplits);
  w.add({192}, {128, 192}, 1, 3, {kAlone}, kSplits);
  w.add({128}, {128, 192}, 1, 2, {kK2}, kSplits);
  w.add({192}, {128, 192}, 1, 3, {kM2, kN2}, kSplits);
  w.add({128}, {192, 256}, 1, 2, {kN2}, kSplits);
  w.add({256}, {128, 192}, 1, 2, {kN2}, kSplits);
  w.add({64}, {128}, 1, 1, {kAlone}, kSplits);
  // Widths that are no power of two fill the last wave of more products.
  w.add({128}, {48, 80, 112, 144, 176, 192, 208, 224}, 1, 2, {kM2});
  w.add({128}, {64, 80, 96, 128, 144, 160, 224}, 1, 2, {kAlone, kN2});
  w.add({256}, {96}, 1, 2, {kN2});
  // Two teams hide long epilogues.
  w.add({128}, {64, 96, 128, 160}, 1, 1, {kAlone, kM2}, kTwoTeams);
  w.add({128}, {64, 96, 160}, 1, 1, {kN2}, kTwoTeams);
  w.add({128}, {192}, 1, 1, {kAlone}, kTwoTeams);
  w.add({64}, {128}, 1, 1, {kAlone, kM2, kN2}, kTwoTeams);
  w.add({128, 256}, {16, 32, 48}, 1, 1, {kAlone}, kTwoTeams);
  // Few tiles and a deep k.
  w.add({128}, {48, 64, 80, 96, 128, 192}, 1, 2, {kK2});
  w.add({128}, {48, 64, 96, 128}, 1, 2, {kK3});
  w.add({128}, {48, 96, 128, 192}, 1, 2, {kK4});
  w.add({128}, {48, 64, 80, 96, 112, 128, 160}, 1, 2, {kM2K2});
  w.add({128}, {64, 128}, 1, 2, {kAlone, kN2}, kSplits);
  w.add({128}, {128}, 1, 2, {kM2}, kSplits);
  w.add({64}, {64}, 2, 1, {kM2}, kSplits);
  w.add({64}, {32}, 2, 1, {kAlone, kK2}, kSplits);
  w.add({16}, {64}, 2, 1, {kAlone}, kSplits | kSwapped | kHalfShared);
  // Few rows.
  w.add({64}, {16, 48, 96}, 2, 1, {kAlone, kK2});
  w.add({64}, {80, 128}, 2, 1, {kAlone, kM2});
  w.add({64}, {32, 48, 64, 96}, 2, 1, {kM2, kN2, kN4});
  w.add({64}, {32, 64}, 2, 1, {kK3});
  w.add({64}, {64}, 2, 1, {kK4});
  w.add({64}, {112, 160, 224}, 1, 1, {kAlone});
  w.add({64}, {96, 112, 160, 224}, 1, 1, {kM2});
  w.add({64}, {32}, 1, 1, {kK2}, kHalfShared);
  w.add({16, 32}, {16, 48}, 2, 1, {kAlone}, kHalfShared);
  w.add({16}, {64}, 2, 1, {kAlone}, kHalfShared);
  w.add({16, 32}, {16, 32}, 2, 1, {kK2}, kHalfShared);
  w.add({32}, {48}, 4, 1, {kAlone});
  w.add({16}, {56}, 4, 1, {kAlone}, kSwapped);
  w.add({8}, {32}, 4, 1, {kAlone, kK2}, kSwapped | kHalfShared);
  w.add({8, 16}, {48}, 2, 1, {kAlone, kK4}, kSwapped | kHalfShared);
  w.add({8}, {64}, 2, 1, {kAlone, kK2}, kSwapped | kHalfShared);
  w.add({16}, {32}, 2, 1, {kAlone}, kSwapped | kHalfShared);
  w.add({32}, {64}, 2, 1, {kAlone, kK2, kK4}, kSwapped);
  w.add({16}, {128}, 1, 1, {kAlone, kK2, kK4}, kSwapped | kHalfShared);
}

// More tiles, for operands of 16 bits.
void write_half_menu(MenuWriter& w, Menu menu) {
  // Rows that straddle cache lines are slow to load, so more blocks share them.
  w.add({128}, {96, 128}, 1, 2, {kM2N2});
  w.add({128}, {64}, 1, 2, {kN4, kM2N2});
  w.add({64}, {128}, 1, 1, {kM4, kM2N2}, kTwoTeams);
  w.add({64}, {64}, 2, 1, {kM2N2});
  // Swapped, a tile's rows come in steps of 8, and not of 64.
  constexpr unsigned kTrimmed = kSwapped | kTrims;
  w.add({160}, {256}, 1, 2, {kM2}, kTrimmed);
  w.add({176}, {128}, 1, 1, {kM2}, kTrimmed | kTwoTeams);
  w.add({80, 256}, {128}, 1, 2, {kM2}, kTrimmed);
  if (menu == Menu::short_list) return;

  w.add({80, 192, 256}, {128}, 1, 2, {kAlone, kM2, kN2}, kTrimmed);
  w.add({128}, {128}, 1, 2, {kAlone, kM2, kM2N2, kM4}, kTrimmed);
  w.add({176}, {128}, 1, 1, {kAlone, kN2}, kTrimmed | kTwoTeams);
  w.add({112}, {128}, 1, 1, {kM2}, kTrimmed | kTwoTeams);
  w.add({160}, {256}, 1, 2, {kAlone}, kTrimmed);
  w.add({128, 192}, {192}, 1, 3, {kAlone, kM2, kN2}, kTrimmed);
  w.add({256}, {128}, 1, 2, {kK2}, kTrimmed);
  w.add({80, 160}, {128}, 1, 2, {kM2K2}, kTrimmed);
  // Where steps are short, the branch to a height shows.
  w.add({72, 80, 96, 112, 144, 160}, {128}, 1, 2, {kAlone, kM2}, kSwapped);
  w.add({80, 112}, {128}, 1, 2, {kM2K2}, kSwapped);
  w.add({48, 80, 112}, {64}, 1, 1, {kAlone, kM2}, kSwapped);
  w.add({256}, {128, 160}, 1, 2, {kAlone});
}

// Converting takes the time, so these spread it over as many warps as they can.
void write_dequantising_menu(MenuWriter& w, Menu menu, bool is_gated) {
  w.add({16}, {64}, 4, 1, {kAlone, kK2, kK3}, kSwapped | kHalfShared);
  w.add({16}, {128}, 2, 2, {kAlone, kK2, kK4}, kSwapped | kHalfShared);
  w.add({16}, {128}, 2, 2, {kAlone}, kSwapped | kSplits | kHalfShared);
  w.add({64, 128}, {128}, 1, 2, {kAlone, kK2, kK4}, kSwapped);
  // A gated tile needs two blocks for each warpgroup.
  w.add({16, 64}, {128}, 1, 1, {kAlone, kK2, kK4}, kSwapped);
  if (menu == Menu::short_list) return;

  w.add({8}, {64}, 4, 1, {kAlone, kK2, kK3}, kSwapped | kHalfShared);
  w.add({16}, {128}, 4, 2, {kAlone, kK2, kK3, kK4}, kSwapped);
  w.add({8, 16}, {192}, 4, 3, {kAlone}, kSwapped);
  w.add({8}, {128}, 2, 2, {kAlone, kK2, kK4}, kSwapped | kHalfShared);
  if (is_gated) {
    w.add({8, 16}, {128}, 2, 1, {kAlone, kK2, kK4}, kSwapped | kHalfShared);
    w.add({8, 16}, {256}, 2, 2, {kAlone, kK2}, kSwapped);
  }
  w.add({32}, {256}, 2, 2, {kAlone, kK2}, kSwapped);
  w.add({16, 32}, {64}, 2, 1, {kAlone, kK2}, kSwapped | kHalfShared);
  w.add({32}, {128}, 2, 2, {kAlone, kK2, kK4}, kSwapped);
  w.add({64}, {256}, 1, 2, {kAlone, kK2}, kSwapped);
  w.add({128, 192}, {128}, 1, 2, {kN2}, kSwapped);
  // Blocks that share a multiprocessor hide each other's waits for their first factors.
  for (const int residents : {2, 3}) w.add({8, 16, 32}, {128}, 2, 1, {kAlone}, kSwapped, residents);
  w.add({8, 16}, {128}, 2, 2, {kAlone}, kSwapped, 2);
}

// Repacking B costs more than these forms lose, unless A has thousands of rows.
void write_shifting_menu(MenuWriter& w) {
  constexpr unsigned kTraits = kSwapped | kShifts;
  w.add({16}, {64}, 2, 1, {kAlone, kK2, kK4}, kTraits | kHalfShared);
  w.add({32, 64}, {64}, 2, 1, {kAlone, kK2, kK4}, kTraits);
  w.add({16, 32, 64}, {128}, 2, 2, {kAlone, kK2, kK4}, kTraits);
  w.add({128}, {64}, 1, 1, {kAlone, kK2}, kTraits);
  w.add({192}, {128}, 1, 2, {kK2}, kTraits);
  // Every line of B straddles cache lines, so blocks gain most by sharing those.
  w.add({32, 64}, {64}, 2, 1, {kM2, kM4, kM2K2}, kTraits);
  w.add({96}, {64}, 2, 1, {kAlone, kM2, kK2}, kTraits | kTrims);
  w.add({128}, {128}, 2, 2, {kAlone, kM2}, kTraits | kTrims);
  w.add({128, 192, 256}, {128}, 1, 2, {kAlone, kM2, kM4}, kTraits | kTrims);
  w.add({128, 192}, {128}, 1, 2, {kM2K2, kM2N2}, kTraits | kTrims);
  w.add({144}, {256}, 1, 2, {kM2}, kTraits | kTrims);
}

// Whether packed columns of B are misaligned, and fall into whole classes.
bool wants_shifts(const Signature& s) {
  return is_half(s.b.dtype) && s.b.layout == Layout::col_major && s.sizes.k != kDynamic &&
         s.sizes.k % 8 != 0 && (s.sizes.n == kDynamic || s.sizes.n % kAlignmentClasses == 0) &&
         s.groups.count == 0 && !s.epilogue.gated;
}

// A thread has 2 rows for each 128 of the tile's, and a quarter of its columns.
void write_scalar_menu(MenuWriter& w, Menu menu) {
  w.add({128, 256, 512}, {32, 64}, 1, 2, {kAlone, kK2});
  w.add({64}, {32}, 2, 1, {kAlone, kK4});
  w.add({16}, {64}, 2, 1, {kAlone, kK2}, kSwapped);
  w.add({128}, {32}, 1, 2, {kAlone}, kSplits);
  if (menu == Menu::short_list) return;

  w.add({384}, {64}, 1, 2, {kAlone});
  w.add({128, 256}, {32, 64}, 1, 2, {kK3, kK4});
  w.add({128, 256, 384}, {48}, 1, 2, {kAlone, kK2});
  w.add({256}, {32, 64}, 1, 2, {kAlone}, kSplits);
  w.add({384, 512}, {32, 48}, 1, 2, {kAlone}, kSplits);
  w.add({48, 64}, {256, 384}, 1, 2, {kAlone}, kSwapped | kSplits);
  w.add({128}, {32, 64}, 1, 1, {kAlone}, kHalfShared);
  w.add({128}, {32, 64}, 1, 1, {kAlone}, 0, 2);
  w.add({128}, {32, 64}, 1, 1, {kAlone}, 0, 3);
  w.add({64}, {16, 64}, 2, 1, {kAlone, kK4});
  w.add({8, 32}, {64}, 2, 1, {kAlone, kK2, kK4}, kSwapped);
  w.add({8, 16, 32}, {128}, 1, 2, {kAlone, kK4}, kSwapped);
  w.add({32, 48, 64}, {128, 256, 384}, 1, 2, {kAlone, kK2}, kSwapped);
  w.add({32, 64}, {512}, 1, 2, {kAlone}, kSwapped);
  w.add({128}, {96, 128}, 1, 2, {kAlone, kK2});
  w.add({256}, {80, 96}, 1, 2, {kAlone});
}

// An operand that threads gather cannot be multicast, and leaves no registers for a second team or
// block. Teams take turns only where all tiles are equally deep.
void write_implicit_menu(MenuWriter& w, const Signature& s) {
  const bool a = s.loader(false).is_bulk, b = s.loader(true).is_bulk;
  // Blocks that share only their filters wait for each other's patches, and gain nothing.
  const bool shares_b = b && !s.loader(false).is_im2col;
  for (const unsigned splits : {0U, unsigned{kSplits}}) {
    const auto add = [&](Ints ms, Ints ns, int warpgroups, unsigned traits = 0, int residents = 1) {
      w.add(ms, ns, 1, warpgroups, {kAlone}, traits | splits, residents);
      if (shares_b && residents == 1) w.add(ms, ns, 1, warpgroups, {kM2}, traits | splits);
      if (a && residents == 1) w.add(ms, ns, 1, warpgroups, {kN2}, traits | splits);
    };
    add({128}, {48, 64, 96, 128, 160, 192, 256}, 2);
    add({256}, {16, 32, 48, 64, 96, 128, 160, 192}, 2);
    add({64}, {64, 128, 192, 256}, 1);
    if (!a || !b) continue;
    add({192}, {128, 192}, 3);
    if (splits != 0) continue;
    add({128}, {16, 32, 64}, 1, 0, 2);
    if (s.implicit && s.implicit->depth_varies) continue;
    add({128}, {64, 96, 128, 160}, 1, kTwoTeams);
    add({256}, {32, 64}, 1, kTwoTeams);
  }
  // Few pixels under deep filters.
  w.add({64}, {16, 32, 64, 128}, 1, 1, {kK2, kK4, kK8});
  w.add({128}, {64, 128}, 1, 2, {kK2, kK4});
}

}  // namespace

bool is_supported(const Signature& s) {
  if (s.wide_sums || s.depth_groups > 0 || s.saves_amax()) return false;
  // Nothing repacks these operands, or rounds gathered rows to tf32.
  if (s.embedding.is_embedded && !(is_half(s.a.dtype) && packs_aligned(s))) return false;
  if (s.sizes.k != kDynamic && !has_whole_groups(s, s.sizes.k)) return false;
  if (s.a.dtype == DType::f32 && s.b.dtype != DType::f32) return false;
  // A box starts at a multiple of 16 bytes, and a group at any row.
  if (s.groups.count > 0 && s.a.layout != Layout::row_major) return false;
  if (form_of(s) == Form::dequantising) return takes_weights(s);
  if (is_half(s.a.dtype)) return s.b.dtype == s.a.dtype && form_of(s) == Form::plain;
  if (form_of(s) == Form::scalar) return s.b.dtype == DType::f32 && !s.scales_along_k();
  // The matrix instruction transposes 16-bit elements only.
  if (s.a.layout != Layout::row_major || s.b.layout != Layout::col_major) return false;
  if (s.a.dtype == DType::f32) return form_of(s) == Form::plain;
  const auto by_panels = [](const Scale& scale) {
    return !varies_along_k(scale) || (scale.size % 128 == 0 && scale.dtype == DType::f32);
  };
  return is_multiplied(s.a.dtype) && is_multiplied(s.b.dtype) && by_panels(s.a_scale) &&
         by_panels(s.b_scale);
}

std::vector<Tile> tiles(const Signature& signature, Menu menu) {
  if (!is_supported(signature)) return {};
  MenuWriter writer(signature);
  if (signature.implicit) {
    write_implicit_menu(writer, signature);
    return writer.tiles;
  }
  switch (form_of(signature)) {
    case Form::scalar: write_scalar_menu(writer, menu); break;
    case Form::dequantising: write_dequantising_menu(writer, menu, signature.epilogue.gated); break;
    default: write_matrix_menu(writer, menu);
  }
  if (is_half(signature.b.dtype) && signature.groups.count == 0 && !signature.epilogue.gated &&
      !signature.embedding.is_embedded) {
    write_half_menu(writer, menu);
  }
  if (menu == Menu::full && wants_shifts(signature)) write_shifting_menu(writer);
  // A swapped tile is too narrow for both halves of a gated B.
  if (signature.epilogue.gated && menu == Menu::full)
    writer.add({8}, {32}, 4, 1, {kAlone}, kHalfShared);
  return writer.tiles;
}

}  // namespace ck_jit::codegen::hopper
