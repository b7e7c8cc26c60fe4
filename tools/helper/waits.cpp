#include "tools/helper/waits.hpp"

#include <algorithm>
#include <cstdlib>
#include <vector>

#include "tools/helper/assembly.hpp"
#include "tools/helper/dual_hazard.hpp"
#include "tools/helper/sgpr_hazard.hpp"

namespace ck_jit::helper {
namespace {

using Code = std::vector<Instruction>;

constexpr std::size_t kNone = std::string_view::npos;
constexpr unsigned kNoAluWait = 0xffff;
constexpr int kWaitBytes = 4;

// The first product is the second's A, which was the last of gfx950's cases to be mended.
constexpr Probe kMatrixProbe = {R"(
using Halves = _Float16 __attribute__((ext_vector_type(8)));
using Sums = float __attribute__((ext_vector_type(4)));
extern "C" __attribute__((global)) void probe(Halves a, Halves b, Sums* out) {
  const Sums first = __builtin_amdgcn_mfma_f32_16x16x32_f16(a, b, Sums{}, 0, 0, 0);
  *out = __builtin_amdgcn_mfma_f32_16x16x32_f16(__builtin_bit_cast(Halves, first), b, Sums{}, 0, 0, 0);
})",
                                "v_mfma_", 8, "ROCm 7.0"};

constexpr Probe kTranscendentalProbe = {R"(
extern "C" __attribute__((global)) void probe(float* x) {
  float& own = x[__builtin_amdgcn_workitem_id_x()];
  own = 3 * __builtin_amdgcn_rcpf(own);
})",
                                        "v_rcp_", 1, "ROCm 7.2"};

/// Whether the result goes to part of a VGPR other than by default. In packed instructions, op_sel
/// has no place for the result.
bool writes_part(const Instruction& instruction) {
  const std::string_view text = instruction.operands;
  if (text.find("dst_sel:") != kNone) return text.find("dst_sel:DWORD") == kNone;
  const std::size_t start = text.find("op_sel:[");
  if (start == kNone || instruction.is({"v_pk_", "v_fma_mix", "v_dot", "v_mfma"})) return false;
  return instruction.is({"v_cvt_sr_"}) || text[text.find(']', start) - 1] == '1';
}

bool needs_nop(const runtime::Hazards& hazards, const Instruction& previous,
               const Instruction& instruction) {
  if (hazards.vgpr_release && instruction.is({"s_sendmsg"}) &&
      instruction.operands.find("MSG_DEALLOC_VGPRS") != kNone) {
    return !previous.is({"s_nop"});
  }
  return hazards.partial_write && instruction.is({"v_"}) && writes_part(previous) &&
         instruction.touches(previous.registers().at(0));
}

/// For each instruction, the lines that must be put before it.
std::vector<std::string> missing_waits(const runtime::Hazards& hazards, const Code& code) {
  std::vector<std::string> waits(code.size());
  for (std::size_t index = 1; index < code.size(); ++index) {
    if (needs_nop(hazards, code[index - 1], code[index])) waits[index] = "\ts_nop 0\n";
  }
  if (hazards.coexecution) {
    for (const auto& [index, nops] : missing_vector_nops(code)) {
      for (int i = 0; i < nops; ++i) waits[index] += "\tv_nop\n";
    }
  }
  if (!hazards.sgpr_read) return waits;
  const std::vector<unsigned> fields = missing_alu_waits(code);
  for (std::size_t index = 0; index < code.size(); ++index) {
    if (fields[index] != 0)
      waits[index] = "\ts_wait_alu " + std::to_string(kNoAluWait & ~fields[index]) + "\n";
  }
  return waits;
}

int wait_states_of(const Instruction& instruction) {
  if (instruction.is({"s_delay_alu", "s_wait_"})) return 0;
  if (!instruction.is({"s_nop"})) return 1;
  return 1 + static_cast<int>(std::strtol(std::string(instruction.operands).c_str(), nullptr, 0));
}

}  // namespace

bool lacks_waits(const runtime::Hazards& hazards, std::string_view text) {
  const std::vector<std::string> waits = missing_waits(hazards, instructions_in(text));
  return std::any_of(waits.begin(), waits.end(), [](const auto& wait) { return !wait.empty(); });
}

std::string with_waits(const runtime::Hazards& hazards, std::string_view assembly) {
  const Code code = instructions_in(assembly);
  const std::vector<std::string> waits = missing_waits(hazards, code);
  std::string mended;
  const char* copied = assembly.begin();
  const auto insert = [&](const char* place, const std::string& text) {
    mended.append(copied, place).append(text);
    copied = place;
  };

  int added_since_getpc = 0;
  for (std::size_t index = 0; index < code.size(); ++index) {
    const Instruction& instruction = code[index];
    if (!waits[index].empty()) {
      // An s_delay_alu is about the instruction after it. A label between them keeps them apart.
      const bool delayed = index > 0 && code[index - 1].is({"s_delay_alu"}) &&
                           code[index - 1].line.end() + 1 == instruction.line.begin();
      insert(code[delayed ? index - 1 : index].line.begin(), waits[index]);
      added_since_getpc += kWaitBytes;
    }
    if (instruction.is({"s_getpc"})) added_since_getpc = 0;
    // The addend of a relative address is the distance back to its s_getpc.
    if (added_since_getpc > 0 && instruction.operands.find("rel32@") != kNone)
      insert(instruction.operands.end(), "+" + std::to_string(added_since_getpc));
  }
  return mended.append(copied, assembly.end());
}

bool Probe::passes(std::string_view listing) const {
  const Code code = instructions_in(listing);
  bool seen = false;
  for (auto write = code.begin(); write != code.end(); ++write) {
    if (!write->is({writer})) continue;
    seen = true;
    const Registers result = write->registers().at(0);
    int waited = 0;
    auto use = write + 1;
    for (; use != code.end() && !use->touches(result); ++use) waited += wait_states_of(*use);
    if (waited < wait_states) return false;
  }
  return seen;
}

std::optional<Probe> probe_for(const runtime::Hazards& hazards) {
  if (hazards.matrix_result) return kMatrixProbe;
  if (hazards.coexecution) return kTranscendentalProbe;
  return {};
}

}  // namespace ck_jit::helper
