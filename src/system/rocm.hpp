// Finds ROCm where frameworks find it. Nothing is loaded.
#pragma once

#include <string>
#include <vector>

namespace ck_jit::runtime {

struct Rocm {
  /// Paths of the three libraries. Each is empty if it was not found.
  std::string hip, hiprtc, comgr;
  std::string origin;                 // "already loaded", "ROCM_PATH", "the distribution"...
  std::vector<std::string> searched;  // every folder that was tried, in order

  bool has_compiler() const { return !hiprtc.empty() && !comgr.empty(); }
  /// Where it looked, and the remedy.
  std::string advice() const;
};

/// `rocm_path` is Options::rocm_path. If it is given, only a loaded copy comes before it and
/// nothing after. The system's folders, such as /opt/rocm, are taken to lie under `root`.
Rocm find_rocm(const std::string& rocm_path, const std::string& root = "");

}  // namespace ck_jit::runtime
