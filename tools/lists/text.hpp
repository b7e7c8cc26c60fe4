// Small operations on text that the readers share.
#pragma once

#include <algorithm>
#include <array>
#include <initializer_list>
#include <string>
#include <string_view>
#include <vector>

#include "codegen/common/quote.hpp"

namespace ck_jit::tools {

inline constexpr std::string_view kByteOrderMark = "\xef\xbb\xbf";

inline bool starts_with(std::string_view text, std::string_view start) {
  return text.substr(0, start.size()) == start;
}

inline bool starts_with_digit(std::string_view text) {
  return !text.empty() && text[0] >= '0' && text[0] <= '9';
}

inline bool contains(std::string_view text, std::string_view part) {
  return text.find(part) != std::string_view::npos;
}

inline bool is_one_of(std::string_view text, std::initializer_list<std::string_view> choices) {
  return std::find(choices.begin(), choices.end(), text) != choices.end();
}

/// Each removes the affix if it is there, and says whether it was.
inline bool drop_prefix(std::string_view& text, std::string_view prefix) {
  if (!starts_with(text, prefix)) return false;
  text.remove_prefix(prefix.size());
  return true;
}
inline bool drop_suffix(std::string_view& text, std::string_view suffix) {
  if (text.size() < suffix.size() || text.substr(text.size() - suffix.size()) != suffix) {
    return false;
  }
  text.remove_suffix(suffix.size());
  return true;
}

/// Also of the no-break spaces of pasted text, and the marks that joining files leaves inside one.
inline std::string_view trimmed(std::string_view text) {
  for (std::size_t before = 0; before != text.size();) {
    before = text.size();
    for (const std::string_view space : {" ", "\t", "\n", "\xc2\xa0", kByteOrderMark.data()}) {
      drop_prefix(text, space);
      drop_suffix(text, space);
    }
  }
  return text;
}

/// Also the fence of a block pasted from Markdown, but not a spreadsheet's #REF! or #DIV/0!.
inline bool is_comment(std::string_view text) {
  for (const std::string_view error : {"#DIV/", "#N/A", "#NAME?", "#NUM!", "#REF!", "#VALUE!"}) {
    if (starts_with(text, error)) return false;
  }
  return starts_with(text, "#") || starts_with(text, "```");
}

inline std::string lower_case(std::string_view text) {
  std::string lower(text);
  for (char& c : lower) c = c >= 'A' && c <= 'Z' ? static_cast<char>(c - 'A' + 'a') : c;
  return lower;
}

/// The runs of characters between separators; none is empty.
inline std::vector<std::string_view> words_of(std::string_view text, std::string_view separators) {
  std::array<bool, 256> separates = {};
  for (const unsigned char separator : separators) separates[separator] = true;
  std::vector<std::string_view> words;
  for (std::size_t start = 0, i = 0; i <= text.size(); ++i) {
    if (i < text.size() && !separates[static_cast<unsigned char>(text[i])]) continue;
    if (i > start) words.push_back(text.substr(start, i - start));
    start = i + 1;
  }
  return words;
}

}  // namespace ck_jit::tools
