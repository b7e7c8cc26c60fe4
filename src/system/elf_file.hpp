#pragma once

#include <string>
#include <vector>

namespace ck_jit::runtime {

struct ElfSummary {
  std::string build_id;             // raw bytes; empty if the linker left none
  std::vector<std::string> needed;  // sonames
};

/// Reads a few pages of the file. Both fields are empty if it is no 64-bit ELF file.
ElfSummary summarize_elf(const std::string& path);

}  // namespace ck_jit::runtime
