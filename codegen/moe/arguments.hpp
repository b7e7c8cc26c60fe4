// One launch of a layer: its checks, and the arguments of its four kernels.
#pragma once

#include "codegen/moe/layer.hpp"
#include "templates/moe/params.hpp"

namespace ck_jit::codegen::moe {

struct Bound {
  device::moe::Params params;
  std::array<GemmParams, 2> products;
};

/// False if there are no tokens. What lies in the workspace has no address yet.
bool bind_arguments(const Layer& layer, std::int64_t tokens, const ck_jit_moe_args& args,
                    Bound& bound);
void check_overlap(const Layer& layer, const Bound& bound);

std::size_t workspace_bytes(const Layer& layer, std::int64_t tokens);
void place_in_workspace(const Layer& layer, const void* workspace, Bound& bound);

}  // namespace ck_jit::codegen::moe
