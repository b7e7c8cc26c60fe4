// The GPUs that kernels are written for.
#pragma once

#include <string>
#include <string_view>
#include <vector>

namespace ck_jit::codegen {

enum class Toolchain { hiprtc, nvrtc, host_clang };

/// Instruction sets, oldest first within each line of products.
enum class Isa {
  portable,  // an AMD target that the table does not know
  gcn,       // gfx803, gfx900: FMA
  gcn_dot,   // gfx906
  cdna1,
  cdna2,
  cdna3,
  cdna4,
  rdna1,  // gfx1010: FMA
  rdna2,  // and gfx1011, gfx1012, which have its dot instructions
  rdna3,
  rdna4,
  gfx125,      // gfx1250: WMMA, on compute units of four SIMDs
  nvidia_fma,  // before sm_80
  ampere,      // mma.sync: sm_80 and everything later but Hopper
  hopper,
};

constexpr bool is_cdna(Isa isa) { return isa >= Isa::cdna1 && isa <= Isa::cdna4; }
constexpr bool is_rdna(Isa isa) { return isa >= Isa::rdna1 && isa <= Isa::rdna4; }

/// What the products and partitions of one target differ in.
struct Card {
  int compute_units = 0;
  int chiplets = 1;
};

/// The figures of a target's leading product. They steer the choice of tiles, never correctness.
struct Hardware {
  Isa isa = Isa::portable;
  int wave_size = 64;
  int lds_bytes = 0;      // that one workgroup may use
  int registers = 0;      // 32-bit, of one lane of a SIMD, shared by its waves
  int compute_units = 0;  // SMs or CUs, never RDNA's WGPs of two
  int chiplets = 1;       // XCDs, each with an L2 of its own
  double gigahertz = 0;
  double gigabytes_per_second = 0;

  int simds() const { return is_rdna(isa) ? 2 : 4; }  // of a compute unit
};

struct Target {
  std::string processor;  // "gfx90a", "sm_90"
  std::string features;   // ":sramecc+:xnack-", or empty
  bool simulated = false;
  Hardware hardware;

  /// The cache's `arch`: "gfx90a:xnack-", "sim:gfx942", "sm_90".
  std::string id() const;
  /// The same processor with no feature suffix, whose code loads in every mode.
  Target bare() const;
  bool is_nvidia() const { return hardware.isa >= Isa::nvidia_fma; }
  /// Whether every grid is launched while the one before it still runs, and waits for that itself.
  bool starts_grids_early() const { return hardware.isa == Isa::hopper; }
  Toolchain toolchain() const;

  Card leading_card() const { return {hardware.compute_units, hardware.chiplets}; }
  /// The products and partitions that kernels are chosen for, the leading one first.
  std::vector<Card> cards() const;
  /// With the chiplets that so many units most likely lie on. Allocates nothing.
  Card card_with(int compute_units) const;
};

/// Takes what id() gives. A well-formed AMD name that is not in the table gets portable kernels,
/// and the compiler has the last word on it. Throws Status::unknown_target otherwise.
Target parse_target(std::string_view id);

/// The AMD processors of the table.
std::vector<std::string_view> known_amd_processors();

}  // namespace ck_jit::codegen
