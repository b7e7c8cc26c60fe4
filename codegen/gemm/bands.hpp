// Each dynamic size is cut into bands, and a bucket is one band of each. `compiled` is a
// signature's sizes.
#pragma once

#include "codegen/gemm/kernel.hpp"

namespace ck_jit::codegen {

inline constexpr int kBands = 11;

int bucket_count(const Sizes& compiled);
int bucket_at(const Sizes& compiled, const Sizes& sizes);
/// Where the bucket's bands end. The last band goes on, and counts as ending at 8192.
Sizes band_ends(const Sizes& compiled, int bucket);
/// Whether the bucket has sizes from `low` to `high`.
bool bucket_meets(const Sizes& compiled, int bucket, const Sizes& low, const Sizes& high);
/// The largest sizes up to `high` that lie in the bucket.
Sizes largest_in(const Sizes& compiled, int bucket, Sizes high);
/// A sequence of sizes that spreads evenly over the bucket, and starts with band_ends().
Sizes sample_in(const Sizes& compiled, int bucket, int index);

}  // namespace ck_jit::codegen
