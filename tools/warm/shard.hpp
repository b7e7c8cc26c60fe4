// One process's part of a run that a scheduler spreads over many.
#pragma once

#include <cstddef>
#include <cstdint>
#include <functional>
#include <string>

namespace ck_jit::tools {

struct Shard {
  std::int64_t index = 0, count = 1;
  bool automatic = false;

  /// Takes "I/N", or "auto" to ask MPI or Slurm through `environment`.
  static Shard parse(const std::string& text,
                     const std::function<std::string(const char*)>& environment);

  /// Whether the kernel at this place in the whole run's order is this shard's.
  bool owns(std::size_t place) const { return static_cast<std::int64_t>(place) % count == index; }
  /// `path` with the index for "{shard}". Automatic shards all get the same path, so if it has no
  /// such mark, they append ".shard" and the index.
  std::string file(std::string path) const;
};

}  // namespace ck_jit::tools
