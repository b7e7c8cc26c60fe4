// Compares a launch's outputs with the reference.
#pragma once

#include <cstdint>
#include <string>

#include "src/check/reference.hpp"

namespace ck_jit::check {

struct Sampling {
  /// The reference's multiply-adds for each output. A larger one is checked on a sample.
  std::int64_t budget = std::int64_t{1} << 27;
  std::uint64_t seed = 1;
};

struct Verdict {
  std::int64_t checked = 0;  // elements that were compared with the reference
  std::int64_t wrong = 0;    // those out of bounds, and elements of padding that were written
  double worst = 0;          // the largest share of an error bound that was used, up to 1
  std::string message;       // describes the first few faults

  bool ok() const { return wrong == 0; }
};

/// `download` gives the host's copy of an output, which this spoils.
Verdict judge(const Operands& operands, const std::function<Image(const Tensor&)>& download,
              const Sampling& sampling, const Leeway& leeway);

}  // namespace ck_jit::check
