#include "src/check/reference.hpp"

#include <algorithm>

#include "codegen/common/sizes.hpp"

namespace ck_jit::check {

using std::int64_t;

std::vector<int64_t> sizes_to_try(int64_t size, const SizeRange& range, int64_t unit) {
  if (range.sizing != Sizing::dynamic) return {size};
  const int64_t last = range.max == max_size ? std::max<int64_t>(size, 4097) : range.max;
  std::vector<int64_t> sizes;
  const auto add = [&](int64_t wanted) {
    const int64_t usable = codegen::round_up(wanted, unit);
    if (usable <= range.max && (sizes.empty() || usable > sizes.back())) sizes.push_back(usable);
  };
  add(range.min);
  for (int64_t power = 8; power <= 4096 && power < last; power *= 2) add(power + 1);
  add(last / unit * unit);
  if (sizes.empty()) sizes.push_back(size);
  return sizes;
}

}  // namespace ck_jit::check
