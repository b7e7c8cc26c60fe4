// The source of an attention kernel.
#pragma once

#include <algorithm>
#include <string>
#include <vector>

#include "codegen/attention/tiling.hpp"

namespace ck_jit::codegen::attention {

/// One code object. Its entries are the passes in order, and then the one that merges or that sums
/// the sinks' gradients.
struct Blueprint {
  std::vector<Tiling> passes;
  bool generic = false;  // takes any strides and any scale, and needs no workspace

  bool may_split(const Signature& s) const {
    return s.op == CK_JIT_ATTENTION && !generic && !s.batch_invariant;
  }
  bool has(Feed feed) const {
    return std::any_of(passes.begin(), passes.end(),
                       [&](const Tiling& t) { return t.feed == feed; });
  }
  std::string variant() const;
};

Source source_of(const Signature& signature, const Blueprint& blueprint, const Target& target,
                 const std::string& title);

}  // namespace ck_jit::codegen::attention
