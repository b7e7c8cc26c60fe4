#include "src/system/elf_file.hpp"

#include <fcntl.h>
#include <unistd.h>

#include <algorithm>
#include <cstdint>

#include "src/system/elf_reader.hpp"
#include "src/system/paths.hpp"
#include "src/system/process_state.hpp"

namespace ck_jit::runtime {
namespace {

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
  const ElfReader elf([&](char* to, std::size_t bytes, std::uint64_t offset) {
    return std::max<ssize_t>(pread(file.get(), to, bytes, static_cast<off_t>(offset)), 0);
  });

  ElfSummary summary;
  for (const Elf64_Shdr& section : elf.sections()) {
    if (section.sh_type == SHT_NOTE) {
      const auto note = elf.records<Elf64_Nhdr>(section.sh_offset, 1);
      if (note.empty() || note[0].n_type != NT_GNU_BUILD_ID || note[0].n_namesz != sizeof "GNU")
        continue;
      summary.build_id =
          elf.bytes(section.sh_offset + sizeof(Elf64_Nhdr) + sizeof "GNU", note[0].n_descsz);
    } else if (section.sh_type == SHT_DYNAMIC) {
      for (const Elf64_Dyn& entry : elf.records_in<Elf64_Dyn>(section)) {
        if (entry.d_tag == DT_NEEDED) summary.needed.push_back(elf.name(section, entry.d_un.d_val));
        if (entry.d_tag == DT_RUNPATH || entry.d_tag == DT_RPATH) {
          summary.run_path = folders_in(elf.name(section, entry.d_un.d_val), folder_of(path));
        }
      }
    }
  }
  return summary;
}

}  // namespace ck_jit::runtime
