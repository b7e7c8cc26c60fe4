#include "src/platform/sim/traffic.hpp"

#include <algorithm>
#include <map>
#include <set>
#include <utility>

namespace ck_jit::runtime::sim {
namespace {

using codegen::Isa;
using device::sim::Access;

struct LaneTouch {
  int lane;
  Touch touch;
};

// LDS serves as many lanes at once as fill its banks. They are neighbours, except that CDNA's
// 16-byte reads take four lanes from here and four from there.
int phase_of(Isa isa, int banks, const LaneTouch& x) {
  if (!is_cdna(isa) || x.touch.access != Access::lds_read || x.touch.bytes != 16) {
    return x.lane / (banks * 4 / static_cast<int>(std::max(x.touch.bytes, 4U)));
  }
  constexpr int kOf32Banks[] = {0, 1, 2, 3, 1, 0, 3, 2}, kOf64Banks[] = {0, 1, 1, 0, 1, 0, 0, 1};
  return x.lane / 32 * 4 + (banks == 64 ? kOf64Banks : kOf32Banks)[x.lane % 32 / 4];
}

// A phase takes a cycle for each distinct word in its busiest bank.
void count_lds(Isa isa, const std::vector<LaneTouch>& instruction, Traffic& traffic) {
  const bool reads = instruction.front().touch.access == Access::lds_read;
  const int banks = isa == Isa::cdna4 && reads ? 64 : 32;
  std::map<int, std::map<std::uintptr_t, std::set<std::uintptr_t>>> phases;
  for (const LaneTouch& x : instruction) {
    for (auto word = x.touch.address / 4; word * 4 < x.touch.address + x.touch.bytes; ++word) {
      phases[phase_of(isa, banks, x)][word % banks].insert(word);
    }
  }
  for (const auto& [phase, words_by_bank] : phases) {
    std::int64_t cycles = 0;
    for (const auto& [bank, words] : words_by_bank) {
      cycles = std::max(cycles, static_cast<std::int64_t>(words.size()));
    }
    traffic.lds_cycles += cycles;
    traffic.lds_conflict_cycles += cycles - 1;
  }
}

void count_lines(Isa isa, const std::vector<LaneTouch>& instruction, Traffic& traffic) {
  const std::uintptr_t line_bytes = isa <= Isa::cdna1 ? 64 : 128;
  std::set<std::uintptr_t> lines, addresses;
  for (const LaneTouch& x : instruction) {
    if (addresses.insert(x.touch.address).second) traffic.used_bytes += x.touch.bytes;
    lines.insert(x.touch.address / line_bytes);
    lines.insert((x.touch.address + x.touch.bytes - 1) / line_bytes);
  }
  traffic.fetched_bytes += static_cast<std::int64_t>(lines.size() * line_bytes);
}

}  // namespace

void count_traffic(Isa isa, const std::vector<Touch>* lanes, int wave_size, Traffic& traffic) {
  std::map<std::pair<Access, int>, std::vector<LaneTouch>> instructions;
  for (int lane = 0; lane < wave_size; ++lane) {
    std::map<Access, int> seen;
    for (const Touch& touch : lanes[lane]) {
      instructions[{touch.access, seen[touch.access]++}].push_back({lane, touch});
    }
  }
  for (const auto& [key, instruction] : instructions) {
    (key.first == Access::operand_read ? count_lines : count_lds)(isa, instruction, traffic);
  }
}

}  // namespace ck_jit::runtime::sim
