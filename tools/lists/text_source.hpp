// A file or standard input, as a stream of UTF-8 whose lines end in \n.
#pragma once

#include <iconv.h>

#include <cstddef>
#include <cstdint>
#include <cstdio>
#include <memory>
#include <streambuf>
#include <string>
#include <string_view>

namespace ck_jit::tools {

inline constexpr std::size_t kMaxLineBytes = std::size_t{1} << 20;

class TextSource : public std::streambuf {
 public:
  /// "-" is standard input.
  explicit TextSource(const std::string& path);
  /// Reads what is open already, and closes it.
  TextSource(std::string name, std::FILE* file);

  const std::string& name() const { return name_; }
  /// The first 64 KiB or so. Valid until something is read.
  std::string_view head() const { return block_; }

  /// False at the end. `line` is valid until the next call.
  bool next_line(std::string_view& line);
  /// The line of the last character that was read.
  std::int64_t line_number();
  /// Makes reading past this many bytes an Error.
  void limit_to(std::size_t bytes) { limit_ = bytes; }

 private:
  int_type underflow() override;
  void read_block();
  void decode_block();

  std::string name_;
  std::unique_ptr<std::FILE, int (*)(std::FILE*)> file_;
  std::unique_ptr<void, int (*)(iconv_t)> utf16_{nullptr, iconv_close};
  std::string undecoded_, block_, long_line_;
  bool after_carriage_return_ = false, after_line_feed_ = false;
  std::size_t bytes_read_ = 0, limit_ = SIZE_MAX;
  std::size_t counted_ = 0;  // the part of the block whose line ends are in line_ends_
  std::int64_t line_ends_ = 0;
};

}  // namespace ck_jit::tools
