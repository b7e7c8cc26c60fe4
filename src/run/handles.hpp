// What all C functions share: the context behind a handle, checks, and statuses for exceptions.
#pragma once

#include <ck_jit/ck_jit.h>
#include <ck_jit/types.hpp>

#include "codegen/common/errors.hpp"

namespace ck_jit::runtime {

class Engine;

/// The default context, if `handle` is null.
Engine& engine_of(ck_jit_context* handle);

/// Notes the exception in flight for ck_jit_last_error(), and gives its status.
ck_jit_status status_of_exception() noexcept;

template <class Work>
ck_jit_status guarded(Work work) noexcept {
  try {
    work();
    return CK_JIT_SUCCESS;
  } catch (...) {
    return status_of_exception();
  }
}

[[noreturn]] void reject_null(const char* name);

template <class Value>
Value& required(Value* pointer, const char* name) {
  if (pointer == nullptr) reject_null(name);
  return *pointer;
}

/// Checks a struct that the caller filled. A larger one may ask for what this release cannot do. A
/// release that appends fields must take the earlier sizes here, and give the rest their defaults.
template <class Struct>
const Struct& checked_input(const Struct* input, const char* name, const char* remedy) {
  if (required(input, name).struct_size == sizeof(Struct)) return *input;
  reject("{}->struct_size is {}, not {}. {}, with headers no newer than this library, {}", name,
         input->struct_size, sizeof(Struct), remedy, ck_jit_version());
}

/// Checks a struct that the caller wants filled. Its struct_size may be of another release.
template <class Struct>
void check_output(const Struct* output, const char* name) {
  if (required(output, name).struct_size >= sizeof(Struct)) return;
  reject("{}->struct_size is {}, but must be the size of the struct", name, output->struct_size);
}

}  // namespace ck_jit::runtime
