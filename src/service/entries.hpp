// A kernel as a cache entry, and back.
#pragma once

#include <string>

#include "cache/entry.hpp"
#include "src/compiler/binary.hpp"
#include "src/service/request.hpp"

namespace ck_jit::runtime {

/// The key of the request's kernel when it is compiled for `target`.
cache::Key key_of(const KernelRequest& request, const codegen::Target& target);

cache::Entry entry_of(const KernelRequest& request, const Binary& binary,
                      const std::string& compiler);
Binary binary_of(cache::Entry entry);

/// False for AMD code that may lack waits which its GPU needs: it must never run, whoever stored
/// it. Only the entry is looked at, so the answer is the same with any compiler, or none.
bool is_safe_to_run(const cache::Entry& entry);

}  // namespace ck_jit::runtime
