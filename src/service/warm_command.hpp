// What a miss tells the user to run.
#pragma once

#include <string>

#include "src/service/request.hpp"

namespace ck_jit::runtime {

/// The command line of ck-jit-warm for the request's problem and target, quoted for a POSIX shell.
std::string warm_command(const KernelRequest& request);

}  // namespace ck_jit::runtime
