// Tuning results as another release would have stored them.
#pragma once

#include <string>
#include <vector>

#include "cache/file.hpp"
#include "codegen/gemm/family.hpp"
#include "codegen/gemm/problem.hpp"
#include "codegen/gemm/problem_text.hpp"
#include "src/service/entries.hpp"

namespace ck_jit::cache {

/// The cost model's `rank`th choice for a problem of one bucket.
inline std::string ranked_tile(const std::string& arch, const GemmProblem& problem, int rank) {
  const codegen::GemmFamily family(codegen::parse_target(arch), problem);
  return codegen::to_text(family.candidates(family.buckets(problem).at(0)).at(rank).tile);
}

inline void put_earlier_tuning(const std::string& path, const std::string& arch,
                               const std::string& device, const GemmProblem& problem,
                               const std::string& tile, std::int64_t time = 1000) {
  const codegen::GemmFamily family(codegen::parse_target(arch), problem);
  File(path, Access::create)
      .store({{"an older one", arch, family.bucket_name(family.buckets(problem).at(0)), device,
               "other"},
              "compiler",
              codegen::to_text(codegen::resolve(problem)),
              tile + "\n",
              "code that must not be loaded",
              true,
              time});
}

/// The tiles of this release's results, the latest first.
inline std::vector<std::string> tuned_tiles(const std::string& path) {
  std::vector<std::string> tiles;
  for (const Row& row : File(path, Access::read).tunings()) {
    if (codegen::is_current_digest(row.entry.key.generator))
      tiles.push_back(runtime::binary_of(row.entry).variant);
  }
  return tiles;
}

}  // namespace ck_jit::cache
