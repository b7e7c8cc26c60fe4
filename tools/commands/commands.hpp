// The subcommands of ck-jit. Each declares itself in a file of its own.
#pragma once

#include "tools/cli/command.hpp"

namespace ck_jit::tools {

void add_bench(Command& program);
void add_info(Command& program);
void add_inspect(Command& program);
void add_verify(Command& program);
void add_tune(Command& program);
void add_cache(Command& program);

}  // namespace ck_jit::tools
