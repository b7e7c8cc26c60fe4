// The targets that --arch names, in the ways that people write GPU_TARGETS.
#pragma once

#include <string>
#include <vector>

#include "codegen/common/target.hpp"

namespace ck_jit::tools {

/// Each target once. A word may hold several names, and a name may stand for a family, as `all`
/// and `gfx11-generic` do.
std::vector<codegen::Target> named_targets(const std::vector<std::string>& words);

/// Those to compile for: of a family, only the members that the installed compiler knows. With no
/// words, the current device's target, less its features.
std::vector<codegen::Target> targets_or_current(const std::vector<std::string>& words);

std::vector<std::string> suggested_targets();

}  // namespace ck_jit::tools
