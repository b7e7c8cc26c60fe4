// What a miss tells the user to run.
#pragma once

#include <string>

#include "src/service/request.hpp"

namespace ck_jit::runtime {

/// Quoted for a POSIX shell, unless it needs no quotes.
std::string shell_word(const std::string& text);

/// The command line of ck-jit-warm for the request's problem and target, quoted for a POSIX shell.
std::string warm_command(const KernelRequest& request);

}  // namespace ck_jit::runtime
