#include "tools/lists/text_source.hpp"

#include <algorithm>
#include <cerrno>
#include <cstring>
#include <utility>

#include "codegen/common/errors.hpp"
#include "tools/lists/text.hpp"

namespace ck_jit::tools {
namespace {

constexpr std::size_t kBlockBytes = std::size_t{1} << 16;

int close_unless_stdin(std::FILE* file) { return file == stdin ? 0 : std::fclose(file); }

std::FILE* open_file(const std::string& path) {
  std::FILE* file = path == "-" ? stdin : std::fopen(path.c_str(), "rbe");
  if (file == nullptr) reject("{}: {}", path, std::strerror(errno));
  return file;
}

}  // namespace

TextSource::TextSource(const std::string& path)
    : TextSource(path == "-" ? "standard input" : path, open_file(path)) {}

TextSource::TextSource(std::string name, std::FILE* file)
    : name_(std::move(name)), file_(file, close_unless_stdin) {
  read_block();
  if (starts_with(block_, "\xff\xfe") || starts_with(block_, "\xfe\xff")) {
    void* converter = iconv_open("UTF-8", "UTF-16");
    if (converter == reinterpret_cast<iconv_t>(-1)) reject("{}: save it as UTF-8", name_);
    utf16_.reset(converter);
  }
  if (starts_with(block_, kByteOrderMark)) block_.erase(0, kByteOrderMark.size());
  decode_block();
}

void TextSource::read_block() {
  block_.resize(kBlockBytes);
  block_.resize(std::fread(block_.data(), 1, block_.size(), file_.get()));
  if (std::ferror(file_.get()) != 0) reject("{}: {}", name_, std::strerror(errno));
  bytes_read_ += block_.size();
  if (bytes_read_ > limit_)
    reject("{}: it is larger than the limit of {} MiB", name_, limit_ >> 20);
}

void TextSource::decode_block() {
  if (utf16_) {
    undecoded_ += block_;
    block_.resize(2 * undecoded_.size());
    char *from = undecoded_.data(), *to = block_.data();
    std::size_t left = undecoded_.size(), room = block_.size();
    if (iconv(utf16_.get(), &from, &left, &to, &room) == SIZE_MAX && errno == EILSEQ) {
      reject("{}: it starts as UTF-16 but does not go on so; save it as UTF-8", name_);
    }
    undecoded_.erase(0, undecoded_.size() - left);
    block_.resize(block_.size() - room);
  }
  if (after_carriage_return_ || block_.find('\r') != std::string::npos) {
    std::size_t kept = 0;
    for (const char c : block_) {
      if (c != '\n' || !after_carriage_return_) block_[kept++] = c == '\r' ? '\n' : c;
      after_carriage_return_ = c == '\r';
    }
    block_.resize(kept);
  }
  counted_ = 0;
  setg(block_.data(), block_.data(), block_.data() + block_.size());
}

TextSource::int_type TextSource::underflow() {
  while (gptr() == egptr()) {
    if (std::feof(file_.get()) != 0) return traits_type::eof();
    line_number();
    read_block();
    decode_block();
  }
  return traits_type::to_int_type(*gptr());
}

std::int64_t TextSource::line_number() {
  const std::string_view consumed(eback(), gptr() - eback());
  if (counted_ < consumed.size()) after_line_feed_ = consumed.back() == '\n';
  while ((counted_ = consumed.find('\n', counted_)) != std::string_view::npos) {
    ++line_ends_, ++counted_;
  }
  counted_ = consumed.size();
  return line_ends_ + (after_line_feed_ ? 0 : 1);
}

bool TextSource::next_line(std::string_view& line) {
  long_line_.clear();
  bool ended = false;
  while (!ended && sgetc() != traits_type::eof()) {
    const std::string_view rest(gptr(), egptr() - gptr());
    line = rest.substr(0, rest.find('\n'));
    ended = line.size() < rest.size();
    gbump(static_cast<int>(line.size()) + (ended ? 1 : 0));
    if (ended && long_line_.empty()) return true;
    long_line_ += line;
    if (long_line_.size() > kMaxLineBytes) {
      reject("{}:{}: the line is longer than the limit of 1 MiB", name_, line_number());
    }
  }
  line = long_line_;
  return !line.empty();
}

}  // namespace ck_jit::tools
