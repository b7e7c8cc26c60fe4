#pragma once

#include <string>
#include <vector>

namespace ck_jit::runtime {

struct ElfSummary {
  std::string build_id;               // raw bytes; empty if the linker left none
  std::vector<std::string> needed;    // sonames
  std::vector<std::string> run_path;  // the folders that it looks in for them
};

/// Reads a few pages of the file. All fields are empty if it is no 64-bit ELF file.
ElfSummary summarize_elf(const std::string& path);

}  // namespace ck_jit::runtime
