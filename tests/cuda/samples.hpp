#pragma once

namespace ck_jit::test {

/// One problem, less its sizes, for each form of Hopper's loop and each way in and out of it.
inline constexpr const char* kHopperProblems[] = {
    "dtype=bf16",
    "dtype=f16; layout=crr; out_dtype=f32",
    "dtype=bf16; epilogue=gelu(acc + bias[n]) + residual[m,n]",
    "dtype=f16; epilogue=scale * acc * by_row[m] + bias[n]",
    "dtype=bf16; layout=rrr; epilogue=silu(gate) * up",
    "dtype=f16; groups=37",
    "dtype=f32",
    "dtype=f32; layout=crr",
    "dtype=f32; math=tf32",
    "dtype=i8; a_scale=channel; b_scale=channel",
    "dtype=f8e4m3; a_scale=tensor; b_scale=channel; epilogue=silu(gate) * up",
    "dtype=f8e4m3; a_scale=group:128; b_scale=block:128",
    "dtype=f8e4m3; a_scale=group:128:c; b_scale=group:128; groups=5",
    "dtype=bf16; b_dtype=u4; b_scale=group:128:bf16:zeros",
    "dtype=bf16; b_dtype=f4e2m1; b_scale=group:32:f8e8m0",
    "dtype=f16; b_dtype=i8; b_scale=channel; epilogue=silu(gate) * up",
};

}  // namespace ck_jit::test
