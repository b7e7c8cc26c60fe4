// The float64 references of a layer of experts and of its routing.
#pragma once

#include <ck_jit/moe.h>

#include "src/check/reference.hpp"

namespace ck_jit::check {

struct MoeTrialOptions {
  enum Routing {
    uneven,
    hostile,  // an expert may repeat, and some ids are out of range; logits tie, or are no numbers
    one_expert,  // takes every token
  };

  std::int64_t m = unset;
  Routing routing = uneven;
  std::int64_t offset = 0, padding = 0;  // of x and out, in elements
  std::uint64_t seed = 1;
};

OperandsPtr layer_operands(const codegen::Problem& problem, const MoeTrialOptions& options);
OperandsPtr route_operands(const codegen::Problem& problem, const MoeTrialOptions& options);
/// Whichever of the two the problem has. An unset `m` is the problem's.
OperandsPtr moe_operands(const codegen::Problem& problem, MoeTrialOptions options);

const Reference& moe_reference(ck_jit_moe_op op);

}  // namespace ck_jit::check
