#pragma once

#include <algorithm>
#include <string>
#include <string_view>

namespace ck_jit {

/// A user's text for a message: in quotes, short, and with nothing that steers a terminal.
inline std::string in_quotes(std::string_view text) {
  std::size_t length = std::min<std::size_t>(text.size(), 80);
  while (length < text.size() && length > 0 && (text[length] & 0xc0) == 0x80) --length;  // UTF-8
  std::string shown(text.substr(0, length));
  std::replace_if(shown.begin(), shown.end(), [](unsigned char c) { return c < ' '; }, '?');
  return "'" + shown + (length < text.size() ? "...'" : "'");
}

}  // namespace ck_jit
