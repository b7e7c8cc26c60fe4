#include "codegen/gemm/tiled/geometry.hpp"

#include <algorithm>
#include <numeric>

#include "codegen/common/dtype.hpp"
#include "codegen/gemm/problem.hpp"

namespace ck_jit::codegen {
namespace {

constexpr int kVectorRegisters = 256;

int sum_registers(const Geometry& g) {
  return g.shape.fragments_m() * g.shape.fragments_n() * g.shape.mma.lane_sums() *
         bits_of(g.instruction.partial_type()) / 32;
}

bool loader_folds(const Geometry& g, bool is_b) {
  return g.signature.folds(is_b) && !g.instruction.takes_scales;
}

// A word for each step of four fragments, in each of its four states, and their addresses.
int instruction_scale_registers(const Geometry& g) {
  return g.instruction.takes_scales ? g.scale_loads() * (4 * g.shape.steps() + 2) + 2 : 0;
}

// The loads in flight, their offsets and factors, and the LDS addresses that they go to.
int staging_registers(const Geometry& g, bool is_b) {
  const Signature& s = g.signature;
  const int vector = vector_length(is_b ? s.b.dtype : s.a.dtype);
  const std::int64_t elements = (is_b ? g.tile.n : g.tile.m) * g.tile.k;
  const bool along_k = is_along_k(s, is_b);
  const std::int64_t piece_loads = along_k ? 1 : vector_length(g.instruction.a);
  std::int64_t loads = ceil_div(elements, std::int64_t{vector} * g.shape.threads());
  if (loads > piece_loads / 2) loads = round_up(loads, piece_loads);
  const std::int64_t pieces = ceil_div(loads, piece_loads);
  const std::int64_t factors = (is_b && s.b_scale.zero_points) || loader_folds(g, is_b)
                                   ? pieces * (along_k ? 1 : vector) * 3
                                   : 0;
  // A piece is converted all at once.
  const bool converts = is_b ? s.b.dtype != g.instruction.b : s.a.dtype != g.instruction.a;
  const std::int64_t converted = !converts ? 0
                                 : along_k ? vector
                                           : vector * std::min(loads, piece_loads);
  // Where a thread's lines are no multiple of the swizzle's period apart, each has its own address.
  const bool regular = g.shape.threads() * 16 / g.shape.line_bytes() % 8 == 0;
  const std::int64_t reads = std::int64_t{g.shape.steps()} * g.shape.mma.fragment_bytes() / 16;
  const std::int64_t addresses = along_k ? (regular ? 2 : std::min<std::int64_t>(loads, 8)) + reads
                                         : pieces * 8 + g.shape.steps() * 4;
  return static_cast<int>(
      loads * (s.loader(is_b).registers + (g.tile.generic || s.depth_groups > 0 ? 2 : 0)) +
      factors + converted / 2 + addresses);
}

// The totals, and the factors of this tile and the next with their addresses.
int totals_registers(const Geometry& g) {
  const Signature& s = g.signature;
  if (s.wide_sums) return 2 * sum_registers(g);
  if (!s.scales_along_k()) return 0;
  const int a = s.scales_sums(false) ? g.shape.fragments_m() : 0;
  const int b = s.scales_sums(true) ? g.shape.fragments_n() * g.shape.mma.lane_sums() : 0;
  return sum_registers(g) + (a + b) * (2 * g.tile.k / g.scale_depth() + 2);
}

constexpr int kBookkeeping = 16;

int epilogue_registers(const Geometry& g) {
  return 40 + 12 * static_cast<int>(g.signature.epilogue.operands.size());
}

// The rolling schedule's share for one operand, with its fragments.
int feed_registers(const Geometry& g, bool is_b) {
  const int words = g.shape.mma.fragment_bytes() / 4;
  const int count = is_b ? g.shape.fragments_n() : g.shape.fragments_m();
  if (!is_b && g.tile.direct) return count * g.shape.steps() * (words + 1);
  const int fragments = count * g.pass_steps() * words;
  // A ring has each address of a read twice: in the first buffer, and in the present one.
  const int reads = g.shape.steps() * words / 4;
  if (!g.copies(is_b)) return fragments + staging_registers(g, is_b) + (g.tile.ring ? reads : 0);
  const int bytes = (is_b ? g.tile.n : g.tile.m) * g.shape.line_bytes();
  const int address = g.signature.loader(is_b).registers - 4;
  return fragments + address * static_cast<int>(ceil_div(bytes, 16 * g.shape.threads())) +
         2 * (is_along_k(g.signature, is_b) ? reads
                                            : 1024 / g.shape.element_bits / g.shape.mma.rows());
}

bool is_hoppers_f64(const Geometry& g) {
  return g.hardware.isa == Isa::hopper && g.instruction.a == DType::f64;
}

int rolling_registers(const Geometry& g) {
  const Signature& s = g.signature;
  int loop = feed_registers(g, false) + feed_registers(g, true) + instruction_scale_registers(g);
  if (s.b.dtype != g.instruction.b) loop += 16;  // conversions overlap with all else
  if (s.scales_along_k()) {
    // The sums of two half columns, and each factor of the tiles under way with its address.
    loop +=
        (g.shape.fragments_m() + 1) * g.shape.mma.lane_sums() + g.factors() * (g.tile.ring ? 5 : 4);
  }
  if (is_hoppers_f64(g)) loop += 24;  // NVRTC takes that many more
  return sum_registers(g) + std::max(loop, epilogue_registers(g)) + kBookkeeping;
}

}  // namespace

int vector_length(DType type) { return 128 / bits_of(type); }

bool is_along_k(const Signature& signature, bool is_b) {
  return is_b ? signature.b.layout == Layout::col_major : signature.a.layout == Layout::row_major;
}

std::int64_t row_length(const Signature& s, bool is_b) {
  const std::int64_t rows = s.groups.count > 0 ? kDynamic : s.sizes.m;
  return is_along_k(s, is_b) ? s.sizes.k : is_b ? s.sizes.n : rows;
}

const Instruction& instruction_for(const Target& target, const Signature& s) {
  // A line's scales are loaded by words.
  const auto is_mx = [&](const Scale& scale, bool is_b) {
    return s.folds(is_b) && scale.dtype == DType::f8e8m0 &&
           scale.layout == (is_b ? s.b : s.a).layout;
  };
  const Instruction* scaled = scaled_instruction_for(target.hardware.isa, s.a.dtype, s.b.dtype);
  if (scaled != nullptr && is_mx(s.a_scale, false) && is_mx(s.b_scale, true)) return *scaled;
  return s.instruction(target.hardware, s.math);
}

Geometry::Geometry(const Target& target, const Signature& of_signature, const Tile& of_tile)
    : hardware(target.hardware),
      signature(of_signature),
      tile(of_tile),
      instruction(instruction_for(target, signature)),
      shape{instruction.shape(hardware),
            bits_of(instruction.a),
            static_cast<int>(bytes_of(signature.sum_type())),
            tile.m,
            tile.n,
            tile.k,
            tile.waves_m,
            tile.waves_n,
            1,
            1} {
  if (!tile.ring) return;
  // With two buffers, copies have at most the rest of a step to land. So only one operand makes do
  // with two, and its copies go first.
  const int deep = std::max(tile.stages, 3);
  shape.buffers_a = tile.direct ? 0 : copies(false) ? deep : 2;
  shape.buffers_b = !copies(true) ? 2 : copies(false) ? tile.stages : deep;
}

bool Geometry::rolls() const {
  if (tile.ring) return true;
  // The scaling reads sums from vector registers, so the tile must do without the accumulators.
  return tile.stages == kPipelined && signature.scales_along_k() && hardware.isa == Isa::cdna3 &&
         shape.line_bytes() == 128 && shape.fragments_m() >= 2 && shape.fragments_n() >= 2 &&
         rolling_registers(*this) <= kVectorRegisters;
}

int Geometry::pass_steps() const {
  // A sum is scaled once for a whole tile. A direct A's loads of one cache line go together.
  return signature.scales_along_k() || (tile.direct && is_cdna(hardware.isa)) ? shape.steps() : 1;
}

bool Geometry::copies(bool is_b) const {
  const DType type = is_b ? signature.b.dtype : signature.a.dtype;
  if (!tile.ring || type != (is_b ? instruction.b : instruction.a)) return false;
  if (!signature.loader(is_b).is_bulk) return false;
  // LDS's reads transpose only 16-bit elements, from blocks that are a cache line wide.
  const bool along_k = is_along_k(signature, is_b);
  // NVIDIA's f64 is read element by element anyway.
  const bool transposes = bits_of(type) == 16 || (type == DType::f64 && !is_cdna(hardware.isa));
  if (!along_k && (!transposes || bytes_of(type, is_b ? tile.n : tile.m) % 128 != 0)) return false;
  if (hardware.isa != Isa::cdna4) return hardware.isa >= Isa::ampere;
  if (signature.implicit) return true;
  // AMD promises nothing of copies that are not aligned to 4 bytes, and an odd size is no rare
  // case.
  const std::int64_t length = row_length(signature, is_b);
  return bits_of(type) >= 32 || (length != kDynamic && bytes_of(type, length) % 4 == 0);
}

bool Geometry::awaits_late() const {
  // Groups are found in memory, which the grid before may still write.
  const Signature& s = signature;
  return is_hoppers_f64(*this) && rolls() && !s.implicit && s.groups.count + s.depth_groups == 0;
}

bool Geometry::stores_directly() const {
  const Signature& s = signature;
  return instruction.lanes == Lanes::paired_rows && tile.ring && !s.implicit && !s.wide_sums &&
         s.is_plain() && bits_of(s.d.dtype) >= 16 && s.d.layout == Layout::row_major;
}

int Geometry::lds_read_bytes() const {
  // RDNA 3's two half-waves read the same fragment.
  const bool shared = instruction.lanes != Lanes::alone && instruction.lane_groups == 1;
  const int fragments = (tile.direct ? 0 : shape.fragments_m()) + shape.fragments_n();
  return tile.waves_m * tile.waves_n * fragments * shape.steps() *
         (shared ? 16 : hardware.wave_size) * shape.mma.fragment_bytes();
}

int Geometry::lds_write_bytes() const {
  return ((tile.direct || copies(false) ? 0 : tile.m) + (copies(true) ? 0 : tile.n)) *
         shape.line_bytes();
}

double Geometry::tiles_in_flight() const {
  if (!copies(false) || !copies(true)) return 1;
  // Copies are spread over a step, and the last has that much less time.
  return (shape.buffers_a + shape.buffers_b - 3) / 2.0;
}

int Geometry::registers() const {
  if (rolls()) return rolling_registers(*this);
  int fragments = (shape.fragments_m() + shape.fragments_n()) * shape.mma.fragment_bytes() / 4;
  if (tile.stages == kPipelined) {
    fragments *= 2;
  } else if (instruction.lanes == Lanes::alone && bits_of(instruction.a) < 32) {
    fragments += fragments / 2;  // widened elements
  }
  if (guards_subnormals()) fragments += shape.fragments_m() + shape.fragments_n() + 32;
  int loop = fragments + staging_registers(*this, false) + staging_registers(*this, true) +
             instruction_scale_registers(*this);
  // The tables of folded scales, which overlap with the guard's work where there is one.
  for (const bool is_b : {false, true})
    loop += !loader_folds(*this, is_b) ? 0 : guards_subnormals() ? 64 : 16;
  return sum_registers(*this) + totals_registers(*this) +
         std::max(loop, epilogue_registers(*this)) + kBookkeeping;
}

int Geometry::waves_per_simd() const {
  const int own = static_cast<int>(ceil_div(tile.waves_m * tile.waves_n, hardware.simds()));
  // Unasked, NVRTC takes so many registers that fewer workgroups run than the cost model counts on.
  if (tile.ring && is_hoppers_f64(*this)) return own * residents();
  // With at most 256 registers, CDNA keeps its sums in the ordinary ones, and moves none.
  const bool unified = is_cdna(hardware.isa) && hardware.isa != Isa::cdna1;
  return std::max(own, unified && (spreads_scaling() || registers() <= 200) ? 2 : 1);
}

bool Geometry::sums_in_accumulators() const {
  return is_cdna(hardware.isa) && hardware.isa != Isa::cdna1 && waves_per_simd() == 1 &&
         !signature.scales_along_k();
}

bool Geometry::guards_subnormals() const {
  return instruction.flushes_on(hardware.isa) && signature.math != Math::flush_denormals &&
         is_half(signature.a.dtype);
}

int Geometry::scale_depth() const {
  if (!signature.scales_along_k()) return tile.k;
  return static_cast<int>(std::gcd<std::int64_t>(signature.scale_size(), tile.k));
}

int Geometry::factors() const {
  const Signature& s = signature;
  const bool by_block = s.b_scale.scaling == Scaling::block && !s.epilogue.gated;
  const bool one_block =
      by_block && shape.blocks_touched(static_cast<std::uint32_t>(s.b_scale.size)) == 1;
  const int a = s.scales_sums(false) ? shape.fragments_m() : 0;
  if (!s.scales_sums(true)) return a;
  return a + (one_block ? 1 : shape.fragments_n() * (by_block ? 1 : shape.mma.lane_sums()));
}

int Geometry::scale_loads() const {
  if (!instruction.takes_scales) return 0;
  return static_cast<int>(ceil_div(shape.fragments_m(), 4) + ceil_div(shape.fragments_n(), 4));
}

int Geometry::residents(int lds_bytes) const {
  constexpr int kMostWaves = 8;
  const int by_lds = std::max(hardware.lds_bytes, lds_bytes) / shape.lds_bytes();
  const int waves = std::min(hardware.registers / registers(), kMostWaves) * hardware.simds();
  return std::max(1, std::min(by_lds, waves / (tile.waves_m * tile.waves_n)));
}

bool Geometry::fits() const {
  const int half_n = tile.n / signature.b_columns_per_output();
  const bool divides = shape.fragments_m() * tile.waves_m * shape.mma.rows() == tile.m &&
                       shape.fragments_n() * tile.waves_n * shape.mma.columns() == tile.n &&
                       half_n % 16 == 0 && tile.m % 16 == 0 &&
                       (instruction.lanes != Lanes::paired_rows || shape.fragments_m() % 2 == 0) &&
                       shape.steps() >= (tile.stages == kPipelined && !tile.ring ? 2 : 1);
  // The pipeline has no place to take the sums but the end of a tile.
  const bool takes_within = scale_depth() != tile.k || signature.wide_sums;
  if (!divides || (tile.stages != kPlain && takes_within)) return false;
  if (instruction.takes_scales &&
      (shape.line_bytes() != 128 || (tile.stages != kPlain && !tile.ring)))
    return false;
  // A rolling pass has two halves.
  if (tile.ring && shape.fragments_m() * shape.mma.rows() < 32) return false;

  const int available = hardware.registers / waves_per_simd();
  const bool apart = is_cdna(hardware.isa) && instruction.lanes != Lanes::alone;
  const int vector_registers = registers() - (apart ? sum_registers(*this) : 0);
  return shape.lds_bytes() <= hardware.lds_bytes && registers() <= available &&
         vector_registers <= kVectorRegisters - 8 && sum_registers(*this) < kVectorRegisters;
}

std::int64_t Geometry::blocks(std::int64_t m, std::int64_t n) const {
  return row_slots(signature, tile, m) * ceil_div(n, tile.n / signature.b_columns_per_output());
}

}  // namespace ck_jit::codegen
