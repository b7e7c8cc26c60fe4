#pragma once

#include <ck_jit/types.hpp>

#include <string>

namespace ck_jit::cache {

/// Why a cache file cannot be used. The message starts with its path.
class Fault : public Error {
 public:
  enum class Kind {
    foreign,      // another program's file, or another release's format: never written
    damaged,      // ours, and beyond SQLite's reading
    busy,         // locked for longer than we wait
    unavailable,  // permissions, a full disk, a failing one
  };

  Fault(Kind kind, const std::string& message)
      : Error(Status::invalid_argument, message), kind_(kind) {}
  Kind kind() const { return kind_; }

 private:
  Kind kind_;
};

}  // namespace ck_jit::cache
