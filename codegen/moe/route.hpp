// The routing, which has one kernel for any count of tokens.
#pragma once

#include "codegen/moe/problem.hpp"

namespace ck_jit::codegen::moe {

/// Checks the fields that only the routing has.
void check_route(const Description& p);

FamilyPtr route_family(std::shared_ptr<const MoeProblem> problem, const Target& target);

}  // namespace ck_jit::codegen::moe
