#pragma once

#include <string>

#include "cache/entry.hpp"
#include "src/compiler/compiler.hpp"
#include "src/system/process_state.hpp"

namespace ck_jit::runtime {

/// The right to compile one kernel, among all who share a cache file.
///
/// It is a lock on one byte of that file, far past its end and SQLite's own locks. The system
/// frees it when its owner dies, in whatever container, and there is no lock file to go stale.
class Claim {
 public:
  /// Waits for the owner, if there is one. After `patience`, when the compiler is cancelled, or
  /// where the file takes no lock, it goes ahead without: compiling twice is only a waste.
  Claim(const std::string& path, const cache::Key& key, Seconds patience, const Compiler& compiler);
  ~Claim();
  Claim(const Claim&) = delete;
  Claim& operator=(const Claim&) = delete;

  bool timed_out() const { return timed_out_; }

 private:
  Descriptor file_;
  bool timed_out_ = false;
};

}  // namespace ck_jit::runtime
