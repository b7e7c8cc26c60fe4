#pragma once

#include <filesystem>
#include <string>
#include <system_error>

namespace ck_jit::runtime {

/// Removes a temporary folder, even while a dying process still adds to it or takes from it.
inline void remove_tree(const std::string& folder) {
  constexpr int kAttempts = 20;
  std::error_code error;
  for (int attempt = 0; attempt < kAttempts; ++attempt) {
    std::filesystem::remove_all(folder, error);
    if (!error) return;
  }
}

}  // namespace ck_jit::runtime
