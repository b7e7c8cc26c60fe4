// The subcommands of ck-jit. Each declares itself in a file of its own.
#pragma once

#include "tools/cli/command.hpp"

namespace ck_jit::tools {

void add_bench(Command& program);
void add_info(Command& program);
void add_inspect(Command& program);
void add_verify(Command& program);
void add_report(Command& program);
void add_tune(Command& program);
void add_cache(Command& program);

/// Cuts what follows "--" off a command line of `ck-jit run`, so that no parser reads it. Null if
/// there is none.
char** take_program(int& argc, char** argv);
void add_run(Command& program, char** to_run);

}  // namespace ck_jit::tools
