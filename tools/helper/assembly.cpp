#include "tools/helper/assembly.hpp"

#include <algorithm>
#include <charconv>
#include <map>
#include <utility>

namespace ck_jit::helper {
namespace {

constexpr std::string_view kBlanks = " \t";
constexpr int kFirstTrapRegister = 108;

std::string_view trimmed(std::string_view text) {
  text.remove_prefix(std::min(text.size(), text.find_first_not_of(kBlanks)));
  return text.substr(0, text.find_last_not_of(kBlanks) + 1);
}

std::string_view take_until(std::string_view& text, std::string_view ends) {
  const std::string_view part = text.substr(0, text.find_first_of(ends));
  text.remove_prefix(std::min(text.size(), part.size() + 1));
  return part;
}

std::optional<int> number_in(std::string_view text) {
  int number = 0;
  const char* const begin = text.begin();
  const auto [end, error] = std::from_chars(begin, text.end(), number);
  if (error != std::errc() || end != text.end()) return {};
  return number;
}

/// As in s3, v[4:7], ttmp9 or vcc_lo.
std::optional<Registers> registers_named(std::string_view word) {
  if (word == "vcc") return Registers{'s', kVcc, kVcc + 1};
  if (word == "vcc_lo") return Registers{'s', kVcc, kVcc};
  if (word == "vcc_hi") return Registers{'s', kVcc + 1, kVcc + 1};

  const std::string_view file = word.substr(0, word.find_first_of("[0123456789"));
  if (file != "s" && file != "v" && file != "a" && file != "ttmp") return {};
  word.remove_prefix(file.size());
  const bool is_run = word.substr(0, 1) == "[";
  if (is_run) word.remove_prefix(1);
  const std::optional<int> first = number_in(take_until(word, ":]."));  // v1.l is half of v1
  const std::optional<int> last =
      is_run && !word.empty() ? number_in(take_until(word, "]")) : first;
  if (!first || !last) return {};
  const int base = file == "ttmp" ? kFirstTrapRegister : 0;
  return Registers{base == 0 ? file[0] : 's', base + *first, base + *last};
}

bool is_address(std::string_view word) {
  return !word.empty() && word.find_first_not_of("0123456789abcdef") == std::string_view::npos;
}

}  // namespace

bool Instruction::is(std::initializer_list<std::string_view> prefixes) const {
  return std::any_of(prefixes.begin(), prefixes.end(), [&](std::string_view prefix) {
    return mnemonic.substr(0, prefix.size()) == prefix;
  });
}

std::vector<Registers> Instruction::registers() const {
  std::vector<Registers> found;
  std::string_view rest = operands;
  for (int place = 0; !rest.empty(); ++place) {
    for (std::string_view operand = take_until(rest, ","); !operand.empty();) {
      if (std::optional<Registers> named = registers_named(take_until(operand, " -|()"))) {
        named->operand = place;
        found.push_back(*named);
      }
    }
  }
  return found;
}

bool Instruction::touches(const Registers& others) const {
  const std::vector<Registers> own = registers();
  return std::any_of(own.begin(), own.end(),
                     [&](const Registers& r) { return r.overlaps(others); });
}

std::vector<Instruction> instructions_in(std::string_view text) {
  // A listing's addresses start again in each function, whose name is therefore their scope.
  using Label = std::pair<std::string_view, std::string_view>;
  std::map<Label, std::size_t> labels;
  std::vector<std::pair<std::size_t, Label>> branches;
  std::vector<Instruction> instructions;
  std::string_view function;
  bool in_metadata = false;

  while (!text.empty()) {
    const std::string_view line = take_until(text, "\n");
    std::string_view comment = line;
    std::string_view rest = trimmed(take_until(comment, ";"));
    std::string_view word = take_until(rest, kBlanks);
    if (word == ".amdgpu_metadata" || word == ".end_amdgpu_metadata") in_metadata = !in_metadata;
    if (word.empty() || in_metadata) continue;
    if (word.back() == ':') {
      function = word.substr(0, word.size() - 1);
      labels[{"", function}] = instructions.size();
      continue;
    }
    if (word[0] == '.') continue;

    const bool listed = is_address(word);
    if (listed) {
      labels[{function, word}] = instructions.size();
      rest = trimmed(rest);
      word = take_until(rest, kBlanks);
    }
    const Instruction instruction = {line, word, trimmed(rest), {}};
    if (instruction.is_branch()) {
      branches.emplace_back(instructions.size(),
                            listed ? Label(function, comment.substr(comment.rfind(' ') + 1))
                                   : Label("", instruction.operands));
    }
    instructions.push_back(instruction);
  }
  for (const auto& [index, label] : branches) {
    if (const auto found = labels.find(label); found != labels.end())
      instructions[index].target = found->second;
  }
  return instructions;
}

}  // namespace ck_jit::helper
