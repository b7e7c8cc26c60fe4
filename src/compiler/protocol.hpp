// What the library and its compile helper say to each other over a socket.
//
// The helper is started as `ck-jit-helper VERSION TOOLCHAIN FILE...`, with the socket as its
// standard input and TMPDIR naming a folder of its own. Each message is a list of strings:
//
//     check, target                    ->  0
//     compile, target, source, flag... ->  0, code, then each kernel's name and raw Resources
//     disassemble, target, code        ->  0, text
//     any of them                      ->  a Status other than 0, its message
#pragma once

#include <cstdint>
#include <cstring>
#include <optional>
#include <string>
#include <vector>

namespace ck_jit::runtime::protocol {

inline constexpr const char* kVersion = "2";
inline constexpr const char* kScratchPrefix = "ck_jit-helper-";
inline constexpr std::uint32_t kMaxParts = 1U << 12;
inline constexpr std::uint32_t kMaxPartBytes = 1U << 28;

using Message = std::vector<std::string>;

inline std::string encode(const Message& message) {
  std::string bytes;
  const auto add_count = [&](std::size_t count) {
    const auto word = static_cast<std::uint32_t>(count);
    bytes.append(reinterpret_cast<const char*>(&word), sizeof word);
  };
  add_count(message.size());
  for (const std::string& part : message) {
    add_count(part.size());
    bytes += part;
  }
  return bytes;
}

/// `read(data, size)` fills the buffer or returns false. Empty if the message is cut or absurd.
template <class Read>
std::optional<Message> decode(Read read) {
  std::uint32_t count = 0;
  const auto read_count = [&] { return read(reinterpret_cast<char*>(&count), sizeof count); };
  if (!read_count() || count == 0 || count > kMaxParts) return {};
  Message message(count);
  for (std::string& part : message) {
    if (!read_count() || count > kMaxPartBytes) return {};
    part.resize(count);
    if (!read(part.data(), part.size())) return {};
  }
  return message;
}

}  // namespace ck_jit::runtime::protocol
