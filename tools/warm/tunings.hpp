// The tuning results that a run of ck-jit-warm carries into its file.
#pragma once

#include <set>
#include <string>
#include <vector>

#include "codegen/common/operation.hpp"
#include "src/service/warm_file.hpp"
#include "tools/warm/shard.hpp"

namespace ck_jit::tools {

/// Those of the file that is filled, and of the caches among the inputs. Of two, the later wins.
class Tunings {
 public:
  Tunings(const runtime::WarmFile& file, const std::vector<std::string>& inputs);

  struct Carried {
    runtime::KernelRequest request;
    runtime::StoredTuning tuning;
    bool is_ours;  // else another shard's
  };
  /// The results for the problem's buckets, on any model of GPU. Each is given once.
  std::vector<Carried> take(const codegen::Target& target, const codegen::Problem& problem,
                            const Shard& shard);
  /// Tells standard error of the inputs' results that nothing took.
  void note_the_rest() const;

 private:
  using Map = runtime::WarmFile::Tunings;
  Map waiting_;
  std::set<Map::key_type> in_file_;
};

}  // namespace ck_jit::tools
