// Which GPUs have hazards that some compilers overlook, and how checked code is marked.
// docs/compilers.md has the evidence.
#pragma once

#include <string_view>

namespace ck_jit::runtime {

struct Hazards {
  bool sgpr_read = false;      // a write to an SGPR that a vector instruction has read
  bool partial_write = false;  // a write to part of a VGPR, then any use of that VGPR
  bool vgpr_release = false;   // the message that frees a wave's VGPRs early
  bool matrix_result = false;  // a use of an MFMA's result, one cycle later than on gfx942
  bool coexecution = false;    // registers that a WMMA or a transcendental instruction still uses

  bool any() const {
    return sgpr_read || partial_write || vgpr_release || matrix_result || coexecution;
  }
};

/// By family, so that a GPU that is not in our table has its relatives' hazards.
inline Hazards hazards_of(std::string_view target) {
  const auto is = [&](std::string_view family) { return target.rfind(family, 0) == 0; };
  Hazards hazards;
  hazards.sgpr_read = is("gfx12") && !is("gfx125");
  hazards.partial_write = is("gfx94") || is("gfx95");
  hazards.vgpr_release = is("gfx11") || hazards.sgpr_read;
  hazards.matrix_result = is("gfx95");
  hazards.coexecution = is("gfx125");
  return hazards;
}

/// The helper puts this after the last byte of a code object in which it found no such hazard.
/// Loaders go by the ELF header, and never see it. A new rule raises the number.
inline constexpr std::string_view kCheckedMark = "ck_jit: hazards checked, rules 1";

}  // namespace ck_jit::runtime
