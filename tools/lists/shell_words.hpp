// The words of a command that a script or a log holds.
#pragma once

#include <string_view>
#include <vector>

#include "tools/lists/collector.hpp"

namespace ck_jit::tools {

/// Those up to where the shell's syntax or a JSON log's string takes over.
std::vector<std::string_view> arguments_of(std::string_view command);

/// Each option with no dashes, and its value or "true". The first word is the program.
codegen::Fields options_of(const std::vector<std::string_view>& words, Collector& collector);

}  // namespace ck_jit::tools
