#include "src/system/elf_file.hpp"

#include <elf.h>
#include <fcntl.h>
#include <unistd.h>

#include <algorithm>
#include <cstdint>
#include <cstring>

#include "src/system/process_state.hpp"

namespace ck_jit::runtime {
namespace {

constexpr std::uint64_t kMaxRecords = 1024;
constexpr std::size_t kMaxName = 256;

/// Fewer than `count` where the file ends.
template <class Record>
std::vector<Record> read_records(const Descriptor& file, std::uint64_t offset,
                                 std::uint64_t count) {
  std::vector<Record> records(std::min(count, kMaxRecords));
  const ssize_t bytes = pread(file.get(), records.data(), records.size() * sizeof(Record),
                              static_cast<off_t>(offset));
  records.resize(bytes < 0 ? 0 : bytes / sizeof(Record));
  return records;
}

}  // namespace

ElfSummary summarize_elf(const std::string& path) {
  const Descriptor file([&] { return open(path.c_str(), O_RDONLY | O_CLOEXEC); });
  const auto header = read_records<Elf64_Ehdr>(file, 0, 1);
  if (header.empty() || std::memcmp(header[0].e_ident, ELFMAG "\2", SELFMAG + 1) != 0) return {};

  ElfSummary summary;
  const auto sections = read_records<Elf64_Shdr>(file, header[0].e_shoff, header[0].e_shnum);
  for (const Elf64_Shdr& section : sections) {
    if (section.sh_type == SHT_NOTE) {
      const auto note = read_records<Elf64_Nhdr>(file, section.sh_offset, 1);
      if (note.empty() || note[0].n_type != NT_GNU_BUILD_ID || note[0].n_namesz != sizeof "GNU")
        continue;
      const std::uint64_t start = section.sh_offset + sizeof(Elf64_Nhdr) + sizeof "GNU";
      const auto id = read_records<char>(file, start, note[0].n_descsz);
      summary.build_id.assign(id.begin(), id.end());
    } else if (section.sh_type == SHT_DYNAMIC && section.sh_link < sections.size()) {
      const std::uint64_t count = section.sh_size / sizeof(Elf64_Dyn);
      for (const Elf64_Dyn& entry : read_records<Elf64_Dyn>(file, section.sh_offset, count)) {
        if (entry.d_tag != DT_NEEDED) continue;
        const std::uint64_t start = sections[section.sh_link].sh_offset + entry.d_un.d_val;
        const auto name = read_records<char>(file, start, kMaxName);
        summary.needed.emplace_back(name.begin(), std::find(name.begin(), name.end(), '\0'));
      }
    }
  }
  return summary;
}

}  // namespace ck_jit::runtime
