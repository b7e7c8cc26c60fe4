#include "tools/helper/dual_hazard.hpp"

#include <algorithm>
#include <set>
#include <utility>

namespace ck_jit::helper {
namespace {

/// For how many vector instructions this one keeps its registers.
int shadow_of(const Instruction& instruction) {
  if (instruction.is({"v_wmma_i32"})) return 8;
  if (instruction.is({"v_wmma_"})) return 4;
  return instruction.is(
             {"v_exp_", "v_log_", "v_rcp_", "v_rsq_", "v_sqrt_", "v_sin_", "v_cos_", "v_tanh_"})
             ? 1
             : 0;
}

/// Operands give only a VGPR's number within its bank of 256, so any bank counts as a match.
bool overwrites(const Instruction& dual, const Instruction& running) {
  constexpr int kBank = 256;
  const std::string_view both = dual.operands;
  for (const std::string_view half : {both, both.substr(both.find("::") + 2)}) {
    const Registers result = Instruction{{}, {}, half, {}}.registers().at(0);
    if (running.touches(result) ||
        running.touches({'v', result.first + kBank, result.last + kBank}))
      return true;
  }
  return false;
}

}  // namespace

std::map<std::size_t, int> missing_vector_nops(const std::vector<Instruction>& code) {
  std::map<std::size_t, int> nops;
  for (std::size_t start = 0; start < code.size(); ++start) {
    const int shadow = shadow_of(code[start]);
    if (shadow == 0) continue;
    using Place = std::pair<std::size_t, int>;  // an instruction, and what is left of the shadow
    std::set<Place> seen;
    for (std::vector<Place> places = {{start + 1, shadow}}; !places.empty();) {
      auto [index, left] = places.back();
      places.pop_back();
      if (left == 0 || index == code.size() || !seen.emplace(index, left).second) continue;
      const Instruction& instruction = code[index];
      const bool is_lost = !instruction.target && !instruction.is({"s_endpgm"}) &&
                           (instruction.is_branch() || !instruction.falls_through());
      if (is_lost || (instruction.is({"v_dual_"}) && overwrites(instruction, code[start]))) {
        nops[index] = std::max(nops[index], left);
        continue;
      }
      if (instruction.is({"v_"})) --left;
      if (instruction.target) places.emplace_back(*instruction.target, left);
      if (instruction.falls_through()) places.emplace_back(index + 1, left);
    }
  }
  return nops;
}

}  // namespace ck_jit::helper
