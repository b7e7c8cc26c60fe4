// What a report verifies and times. Any first part of a list has something of each kind.
#pragma once

#include <vector>

#include "codegen/common/target.hpp"
#include "tools/lists/problem_list.hpp"

namespace ck_jit::tools {

std::vector<ListedProblem> problems_to_verify();
std::vector<ListedProblem> problems_to_time(const codegen::Target& target);

}  // namespace ck_jit::tools
