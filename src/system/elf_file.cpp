#include "src/system/elf_file.hpp"

#include <elf.h>
#include <fcntl.h>
#include <unistd.h>

#include <algorithm>
#include <cstdint>
#include <cstring>

#include "src/system/paths.hpp"
#include "src/system/process_state.hpp"

namespace ck_jit::runtime {
namespace {

constexpr std::uint64_t kMaxRecords = 1 << 16;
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

std::string read_text(const Descriptor& file, std::uint64_t offset, std::uint64_t limit) {
  const auto text = read_records<char>(file, offset, limit);
  return {text.begin(), std::find(text.begin(), text.end(), '\0')};
}

std::vector<std::string> folders_in(const std::string& run_path, const std::string& origin) {
  std::vector<std::string> folders = split_paths(run_path);
  for (std::string& folder : folders) {
    for (const std::string_view token : {"$ORIGIN", "${ORIGIN}"}) {
      if (folder.rfind(token, 0) == 0) folder.replace(0, token.size(), origin);
    }
  }
  return folders;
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
        const std::uint64_t start = sections[section.sh_link].sh_offset + entry.d_un.d_val;
        if (entry.d_tag == DT_NEEDED) summary.needed.push_back(read_text(file, start, kMaxName));
        if (entry.d_tag == DT_RUNPATH || entry.d_tag == DT_RPATH) {
          summary.run_path = folders_in(read_text(file, start, kMaxRecords), folder_of(path));
        }
      }
    }
  }
  return summary;
}

}  // namespace ck_jit::runtime
