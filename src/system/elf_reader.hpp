// The records of a 64-bit ELF file, wherever its bytes lie.
#pragma once

#include <elf.h>

#include <algorithm>
#include <cstdint>
#include <cstring>
#include <functional>
#include <string>
#include <utility>
#include <vector>

namespace ck_jit::runtime {

class ElfReader {
 public:
  /// Copies up to `bytes` from `offset` on, and gives how many there were.
  using Read = std::function<std::size_t(char* to, std::size_t bytes, std::uint64_t offset)>;

  explicit ElfReader(Read read) : read_(std::move(read)) {
    const auto header = records<Elf64_Ehdr>(0, 1);
    if (header.empty() || std::memcmp(header[0].e_ident, ELFMAG "\2", SELFMAG + 1) != 0) return;
    sections_ = records<Elf64_Shdr>(header[0].e_shoff, header[0].e_shnum);
  }

  /// None if it is no such file.
  const std::vector<Elf64_Shdr>& sections() const { return sections_; }

  /// Fewer than `count` where the file ends.
  template <class Record>
  std::vector<Record> records(std::uint64_t offset, std::uint64_t count) const {
    std::vector<Record> found(std::min(count, kMostBytes / sizeof(Record)));
    const std::size_t bytes =
        read_(reinterpret_cast<char*>(found.data()), found.size() * sizeof(Record), offset);
    found.resize(bytes / sizeof(Record));
    return found;
  }

  template <class Record>
  std::vector<Record> records_in(const Elf64_Shdr& section) const {
    return records<Record>(section.sh_offset, section.sh_size / sizeof(Record));
  }

  std::string bytes(std::uint64_t offset, std::uint64_t count) const {
    const auto found = records<char>(offset, count);
    return {found.begin(), found.end()};
  }

  /// A name from the string table that `section` links to.
  std::string name(const Elf64_Shdr& section, std::uint64_t index) const {
    if (section.sh_link >= sections_.size()) return {};
    const std::string text = bytes(sections_[section.sh_link].sh_offset + index, kLongestName);
    return text.substr(0, text.find('\0'));
  }

 private:
  static constexpr std::uint64_t kMostBytes = 1 << 26, kLongestName = 1 << 16;

  Read read_;
  std::vector<Elf64_Shdr> sections_;
};

}  // namespace ck_jit::runtime
