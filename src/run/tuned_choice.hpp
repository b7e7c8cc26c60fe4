// From a stored tuning result to a bucket's kernel.
#pragma once

#include <optional>
#include <string>

#include "src/run/family_table.hpp"

namespace ck_jit::runtime {

/// The bucket's candidate with this tile. Another release may have stored one that is none today.
std::optional<codegen::GemmKernel> candidate_with(const codegen::GemmFamily& family, int bucket,
                                                  const std::string& tile);

struct TunedChoice {
  codegen::GemmKernel kernel;
  const Module* module;
};

/// The bucket's tuned kernel, loaded on the current device. One that another release stored is
/// compiled anew, if on_miss allows.
std::optional<TunedChoice> tuned_choice(KernelService& service, Family& family, int bucket);

}  // namespace ck_jit::runtime
