#pragma once

#include "tools/cli/command.hpp"

namespace ck_jit::tools {

/// The options and the work of ck-jit-warm.
void declare_warm(Command& program);

}  // namespace ck_jit::tools
