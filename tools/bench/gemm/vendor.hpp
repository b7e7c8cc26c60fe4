// What the peers share.
#pragma once

#include <ck_jit/types.hpp>

#include <string>
#include <string_view>

#include "src/system/shared_library.hpp"

namespace ck_jit::tools {

/// `stem` is like "libhipblaslt". The copy that lies beside the HIP runtime in use comes first.
runtime::SharedLibrary open_rocm_library(const std::string& stem);
runtime::SharedLibrary open_cuda_library(const std::string& stem);

void require_success(std::string_view library, int status, const char* action);

/// f64, i32 or f32.
DType sum_type_of(const GemmProblem& problem);

/// alpha or beta, in the type of the sums.
union Factor {
  Factor(double value, DType type) {
    if (type == DType::f64) f64 = value;
    if (type == DType::f32) f32 = static_cast<float>(value);
    if (type == DType::i32) i32 = static_cast<int>(value);
  }
  double f64;
  float f32;
  int i32;
};

}  // namespace ck_jit::tools
