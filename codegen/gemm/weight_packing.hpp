// From the layouts in which GPTQ and AWQ checkpoints hold 4-bit weights to ours.
#pragma once

#include <ck_jit/types.h>

namespace ck_jit::codegen {

/// ck_jit_pack_weights() describes it.
void pack_weights(const ck_jit_weight_packing& x);

}  // namespace ck_jit::codegen
