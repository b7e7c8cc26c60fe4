// An operation through a context: choosing its kernel, having it loaded, and running it. `args` is
// the operation's launch struct.
#pragma once

#include "src/run/engine.hpp"

namespace ck_jit::runtime {

/// The caller's source of workspaces, if it has one.
struct Allocator {
  void* (*allocate)(std::size_t bytes, void* user_data) = nullptr;
  void* user_data = nullptr;
};

void run(Engine& engine, const codegen::Problem& problem, const void* args, Stream stream,
         Allocator allocator = {});
std::size_t workspace_size(Engine& engine, const codegen::Problem& problem, const void* args);
/// Fetches or compiles in the background what a plan would load.
void prefetch(Engine& engine, const codegen::Problem& problem);
/// Has compiled side by side, in the background, what these launches would wait for in turn.
void prefetch_launch(Engine& engine, const codegen::Problem& problem, const void* args);

}  // namespace ck_jit::runtime
