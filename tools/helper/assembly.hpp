// Reads AMD assembly, as the compiler writes it or as Comgr::disassemble lists it.
#pragma once

#include <cstddef>
#include <initializer_list>
#include <optional>
#include <string_view>
#include <vector>

namespace ck_jit::helper {

inline constexpr int kVcc = 106;  // and 107; the trap registers follow
inline constexpr int kScalarRegisters = 128;

/// A run of registers. EXEC, M0 and the like are never listed.
struct Registers {
  char file = 0;  // 's', 'v' or 'a'
  int first = 0, last = 0;
  int operand = 0;  // its place among the instruction's operands

  bool overlaps(const Registers& other) const {
    return file == other.file && first <= other.last && other.first <= last;
  }
};

/// Its views are into the text that was read.
struct Instruction {
  std::string_view line, mnemonic, operands;
  std::optional<std::size_t> target;  // of a branch: an instruction's index

  /// Whether the mnemonic starts with one of these.
  bool is(std::initializer_list<std::string_view> prefixes) const;
  bool is_branch() const { return is({"s_branch", "s_cbranch_"}); }
  bool falls_through() const {
    return !is({"s_branch", "s_endpgm", "s_setpc", "s_set_pc", "s_add_pc"});
  }
  /// Those that the operands name.
  std::vector<Registers> registers() const;
  bool touches(const Registers& others) const;
};

std::vector<Instruction> instructions_in(std::string_view text);

}  // namespace ck_jit::helper
