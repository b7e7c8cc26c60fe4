#include "codegen/gemm/stream/geometry.hpp"

#include <algorithm>
#include <numeric>

#include "codegen/common/dtype.hpp"
#include "codegen/gemm/problem.hpp"
#include "templates/gemm/stream/shape.hpp"

namespace ck_jit::codegen::stream {
namespace {

// Where the 16-bit instruction flushes subnormals, the f32 one still keeps up with memory.
const Instruction& instruction_of(const Target& target, const Signature& s) {
  const bool keeps = s.math == Math::standard && is_half(s.a.dtype);
  return s.instruction(target.hardware, keeps ? Math::keep_denormals : s.math);
}

// The largest power of two along k over which no scale changes, up to `most`.
int unscaled_depth(const Signature& s, int most) {
  if (!s.scales_along_k()) return most;
  return static_cast<int>(std::gcd<std::int64_t>(s.scale_size(), most));
}

// A whole load of B, unless the lanes' runs would then span two scales.
int run_of(const Signature& s, const Instruction& x, const device::MmaShape& mma, int lane_groups) {
  const int elements = std::max(128 / bits_of(s.b.dtype), mma.fragment_bytes() * 8 / bits_of(x.b));
  return unscaled_depth(s, elements * lane_groups) / lane_groups;
}

}  // namespace

Geometry::Geometry(const Target& target, const Signature& of_signature, const Tile& of_tile)
    : hardware(target.hardware),
      signature(of_signature),
      tile(of_tile),
      instruction(instruction_of(target, signature)),
      mma(instruction.shape(hardware)),
      lane_groups(by_quads() ? 4 : mma.lane_groups),
      swapped(by_quads() || (instruction.a == instruction.b && !signature.scales_sums(false))),
      run(run_of(signature, instruction, mma, lane_groups)) {}

int Geometry::lds_bytes() const {
  return static_cast<int>(device::stream_lds_bytes(waves(), tile.m, tile.n) +
                          (has_tables() ? device::kStreamTableBytes : 0));
}

// gfx950 has an instruction for scales that are powers of two.
bool Geometry::has_tables() const {
  const auto needs = [&](bool of_b, DType type, const Scale& scale) {
    return type == DType::f4e2m1 && signature.folds(of_b) &&
           (hardware.isa != Isa::cdna4 || scale.dtype != DType::f8e8m0);
  };
  return needs(false, signature.a.dtype, signature.a_scale) ||
         needs(true, signature.b.dtype, signature.b_scale);
}

int Geometry::stretch_depth() const { return unscaled_depth(signature, tile.k); }

int Geometry::fragments(bool of_b) const {
  if (by_quads()) return of_b ? tile.n * lane_groups / hardware.wave_size : tile.m;
  return (of_b ? tile.n : tile.m) / mma.rows();
}

int Geometry::factors() const {
  const Scale& b = signature.b_scale;
  const int of_a = signature.scales_sums(false) ? fragments(false) : 0;
  if (swapped)
    return of_a +
           fragments(true) * ((signature.scales_sums(true) ? 1 : 0) + (b.zero_points ? 1 : 0));
  if (!signature.scales_sums(true)) return of_a;
  const bool shared = b.scaling == Scaling::block && !signature.epilogue.gated;
  return of_a + (shared ? 1 : fragments(true) * mma.lane_sums());
}

int Geometry::registers() const {
  constexpr int kBookkeeping = 24, kTable = 12;
  int loop = factors() * (tile.k / stretch_depth() + 2);
  for (const bool of_b : {false, true}) {
    const DType type = of_b ? signature.b.dtype : signature.a.dtype;
    const DType wide = of_b ? instruction.b : instruction.a;
    const int loaded = tile.k / lane_groups * bits_of(type) / 32;
    const int converted = type == wide ? 0 : run * bits_of(wide) / 32;
    const int widened = by_quads() && bits_of(wide) < 32 ? 32 / bits_of(wide) : 0;
    loop += fragments(of_b) * (loaded + converted + widened + 3);
    if (signature.folds(of_b)) {
      const auto parts = static_cast<int>(ceil_div(run, signature.scale_size()));
      loop += fragments(of_b) * (tile.k / pass_depth() * parts + 1) + kTable;
    }
  }
  const int epilogue = 40 + 12 * static_cast<int>(signature.epilogue.operands.size());
  const int sums = lane_sums() * (signature.scales_along_k() ? 2 : 1);
  return std::max(sums + loop, epilogue) + kBookkeeping;
}

// With room for two waves, CDNA keeps its sums in the ordinary registers.
int Geometry::waves_per_simd() const {
  return std::max(static_cast<int>(ceil_div(waves(), hardware.simds())),
                  hardware.isa == Isa::cdna1 ? 1 : 2);
}

int Geometry::residents() const {
  constexpr int kMostWaves = 8;
  const int room = std::min(hardware.registers / registers(), kMostWaves) * hardware.simds();
  return std::max(1, std::min(hardware.lds_bytes / lds_bytes(), room / waves()));
}

bool Geometry::fits() const {
  constexpr int kVectorRegisters = 256;
  // Half of gfx908's registers take only sums.
  const int file = hardware.isa == Isa::cdna1 ? kVectorRegisters : hardware.registers;
  // A pass of folded scales starts with a group.
  if ((signature.folds(false) || signature.folds(true)) &&
      pass_depth() % signature.scale_size() != 0)
    return false;
  return tile.k >= 2 * pass_depth() && run * bits_of(instruction.a) >= mma.fragment_bytes() * 8 &&
         lds_bytes() <= hardware.lds_bytes &&
         registers() <= std::min(file / waves_per_simd(), kVectorRegisters - 16);
}

std::int64_t Geometry::blocks(std::int64_t m, std::int64_t n) const {
  return row_slots(signature, tile, m) * ceil_div(n, tile.n / signature.b_columns_per_output());
}

}  // namespace ck_jit::codegen::stream
