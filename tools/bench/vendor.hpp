// What the peers share.
#pragma once

#include <string>
#include <string_view>

#include "src/system/shared_library.hpp"

namespace ck_jit::tools {

/// `stem` is like "libhipblaslt". The copy that lies beside the HIP runtime in use comes first.
runtime::SharedLibrary open_rocm_library(const std::string& stem);
runtime::SharedLibrary open_cuda_library(const std::string& stem);

void require_success(std::string_view library, int status, const char* action);

}  // namespace ck_jit::tools
