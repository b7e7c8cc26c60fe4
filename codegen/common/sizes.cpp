#include "codegen/common/sizes.hpp"

namespace ck_jit::codegen {

void check_size(const char* name, std::int64_t size) {
  if (size < 0 || size > max_size)
    reject("{} is {}; it must be from 0 to {}", name, size, max_size);
}

void check_range(const char* name, const SizeRange& range) {
  check_enum(name, range.sizing, Sizing::dynamic);
  if (range.min < 0 || range.min > range.max || range.max > max_size) {
    reject("the range of {} is {}..{}; it must ascend within 0..{}", name, range.min, range.max,
           max_size);
  }
}

std::int64_t launch_size(const char* name, std::int64_t own, std::int64_t usual,
                         const SizeRange& range, std::int64_t compiled) {
  const std::int64_t size = own == unset ? usual : own;
  check_size(name, usual);
  check_size(name, size);
  check_range(name, range);
  if (compiled != kDynamic && size != compiled) {
    reject("this launch has {0} = {1}, but the problem's {2} is compiled in; mark {0} dynamic",
           name, size, compiled);
  }
  if (range.sizing == Sizing::dynamic && (size < range.min || size > range.max)) {
    reject("{} is {}, outside the problem's range {}..{}", name, size, range.min, range.max);
  }
  return size;
}

std::int64_t extent(const char* name, std::int64_t base, std::int64_t count, std::int64_t step) {
  std::int64_t product = 0;
  if (__builtin_mul_overflow(count, step, &product) || product > kMaxSpan - base) {
    reject("{} spans more than {} elements; check its sizes and strides", name, kMaxSpan);
  }
  return base + product;
}

}  // namespace ck_jit::codegen
