// An operation through a context: choosing its kernel, having it loaded, and running it. `args` is
// the operation's launch struct.
#pragma once

#include "src/run/engine.hpp"

namespace ck_jit::runtime {

void run(Engine& engine, const codegen::Problem& problem, const void* args, Stream stream);
std::size_t workspace_size(Engine& engine, const codegen::Problem& problem, const void* args);
/// Fetches or compiles in the background what a plan would load.
void prefetch(Engine& engine, const codegen::Problem& problem);

}  // namespace ck_jit::runtime
