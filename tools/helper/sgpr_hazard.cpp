#include "tools/helper/sgpr_hazard.hpp"

#include <ck_jit/types.hpp>

#include <algorithm>
#include <bitset>
#include <cstdlib>
#include <string>

namespace ck_jit::helper {
namespace {

using Sgprs = std::bitset<kScalarRegisters>;

const Sgprs kVccPair = Sgprs(3) << kVcc;

Sgprs sgprs_from(int first, int last) {
  Sgprs set;
  for (int number = first; number <= last; ++number) set.set(number);
  return set;
}

/// What one instruction does to the SGPRs.
struct Effect {
  bool scalar = false, vector = false;  // which ALU runs it, if any
  bool leaves = false;                  // a call, a return, or a jump to a computed address
  Sgprs reads, writes;
  Sgprs pairs_read;    // by the vector ALU
  unsigned waits = 0;  // of AluWait
};

/// LLVM prints the operand as a number, or as the fields that differ from "do not wait".
unsigned fields_awaited(std::string_view operand) {
  const std::string text(operand);
  char* end = nullptr;
  const unsigned long bits = std::strtoul(text.c_str(), &end, 0);
  const auto awaited = [&](unsigned field, const char* name) {
    const bool zero = end != text.c_str() ? (bits & field) == 0 : text.find(name) != text.npos;
    return zero ? field : 0;
  };
  return awaited(kScalarWrites, "sa_sdst(0)") | awaited(kVectorVccWrites, "va_vcc(0)") |
         awaited(kVectorWrites, "va_sdst(0)");
}

/// The first operands are the results.
int results_of(const Instruction& instruction) {
  if (instruction.is({"s_cmp", "s_bitcmp", "s_setpc", "s_setreg", "s_sleep", "s_prefetch",
                      "s_barrier", "v_cmpx"})) {
    return 0;
  }
  return instruction.is({"v_add_co_", "v_sub_co_", "v_subrev_co_", "v_mad_co_", "v_div_scale_"})
             ? 2
             : 1;
}

Effect effect_of(const Instruction& instruction) {
  Effect effect;
  // Scalar loads and buffer accesses wait for every write. Global and flat ones do not.
  if (instruction.is({"s_load_", "s_buffer_load_", "buffer_", "tbuffer_", "image_"})) {
    effect.waits = kScalarWrites | kVectorVccWrites | kVectorWrites;
    return effect;
  }
  if (instruction.is({"s_wait_alu", "s_waitcnt_depctr"})) {
    effect.waits = fields_awaited(instruction.operands);
    return effect;
  }
  effect.scalar = instruction.is({"s_"});
  effect.vector = instruction.is({"v_"});
  if (!effect.scalar && !effect.vector) return effect;
  effect.leaves = instruction.is({"s_setpc", "s_swappc", "s_call"});

  std::vector<Registers> operands = instruction.registers();
  const int results = results_of(instruction);
  if (instruction.is({"s_cbranch_vcc", "v_div_fmas"}) ||
      instruction.line.find("v_dual_cndmask") != std::string_view::npos) {
    operands.push_back({'s', kVcc, kVcc, results});  // read, but not spelled out
  }
  const bool accumulates = instruction.is({"s_addk", "s_mulk", "s_fmac", "s_bitset"});
  for (const Registers& operand : operands) {
    if (operand.file != 's') continue;
    const Sgprs named = sgprs_from(operand.first, operand.last);
    if (operand.operand < results) effect.writes |= named;
    if (operand.operand < results && !accumulates) continue;
    effect.reads |= named;
    if (effect.vector) effect.pairs_read |= sgprs_from(operand.first & ~1, operand.last | 1);
  }
  return effect;
}

/// Writes that a reader might not see yet, by the ALU that made them.
struct Pending {
  Sgprs scalar, vector;

  Pending operator|(const Pending& other) const {
    return {scalar | other.scalar, vector | other.vector};
  }
  bool operator!=(const Pending& other) const {
    return scalar != other.scalar || vector != other.vector;
  }

  void wait_for(unsigned fields) {
    if ((fields & kScalarWrites) != 0) scalar.reset();
    if ((fields & kVectorVccWrites) != 0) vector &= ~kVccPair;
    if ((fields & kVectorWrites) != 0) vector &= kVccPair;
  }

  /// Passes over one instruction, and gives the waits that must come before it.
  unsigned step(const Effect& effect, const Sgprs& exposed) {
    const auto vector_fields = [](const Sgprs& set) {
      return ((set & kVccPair).any() ? kVectorVccWrites : 0U) |
             ((set & ~kVccPair).any() ? kVectorWrites : 0U);
    };
    const Sgprs reads = effect.leaves ? exposed : effect.reads & exposed;
    wait_for(effect.waits);
    // The scalar ALU waits by itself for the vector ALU's writes.
    if (effect.scalar && !effect.leaves) wait_for(vector_fields(reads));
    const unsigned needed =
        ((reads & scalar).any() ? kScalarWrites : 0U) | vector_fields(reads & vector);
    wait_for(needed);

    Sgprs writes = effect.writes & (exposed | effect.pairs_read);
    if ((writes & kVccPair).any()) {  // VCC counts as one register, and only its last write does
      writes |= kVccPair;
      scalar &= ~kVccPair;
      vector &= ~kVccPair;
    }
    (effect.scalar ? scalar : vector) |= writes;
    return needed;
  }
};

/// Gives the union, over all paths, of the state before each instruction.
template <class State, class Step>
std::vector<State> flow(const std::vector<Instruction>& code, const State& start, Step step) {
  std::vector<State> before(code.size() + 1, start);
  for (bool again = true; again;) {
    again = false;
    for (std::size_t index = 0; index < code.size(); ++index) {
      State after = before[index];
      step(index, after);
      const auto reach = [&](std::size_t next) {
        const State merged = before[next] | after;
        again = again || (next <= index && merged != before[next]);
        before[next] = merged;
      };
      if (const std::optional<std::size_t> target = code[index].target) reach(*target);
      if (code[index].falls_through()) reach(index + 1);
    }
  }
  return before;
}

}  // namespace

std::vector<unsigned> missing_alu_waits(const std::vector<Instruction>& code) {
  std::vector<Effect> effects;
  effects.reserve(code.size());
  for (const Instruction& instruction : code) {
    if (instruction.is({"("}) || (instruction.is_branch() && !instruction.target)) {
      throw Error(Status::compile_failed, "the compiler's code cannot be checked for hazards at: " +
                                              std::string(instruction.line));
    }
    effects.push_back(effect_of(instruction));
  }

  // Where a computed jump lands, any pair may have been read.
  const bool jumps =
      std::any_of(effects.begin(), effects.end(), [](const Effect& e) { return e.leaves; });
  const std::vector<Sgprs> exposed =
      flow(code, jumps ? ~Sgprs() : Sgprs(),
           [&](std::size_t index, Sgprs& pairs) { pairs |= effects[index].pairs_read; });

  std::vector<unsigned> missing(code.size());
  flow(code, Pending(), [&](std::size_t index, Pending& pending) {
    missing[index] = pending.step(effects[index], exposed[index]);
  });
  return missing;
}

}  // namespace ck_jit::helper
