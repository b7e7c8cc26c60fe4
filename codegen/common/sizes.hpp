// The limits of sizes, and their checks. `name` is the field's own.
#pragma once

#include <ck_jit/types.hpp>

#include <cstdint>
#include <string_view>

#include "codegen/common/errors.hpp"

namespace ck_jit::codegen {

inline constexpr std::int64_t kDynamic = -1;                     // a size that is not compiled in
inline constexpr std::int64_t kMaxSpan = std::int64_t{1} << 40;  // elements that a tensor spans

constexpr std::int64_t ceil_div(std::int64_t x, std::int64_t y) { return (x + y - 1) / y; }
constexpr std::int64_t round_up(std::int64_t x, std::int64_t y) { return ceil_div(x, y) * y; }

template <class Enum>
void check_enum(std::string_view name, Enum value, Enum last) {
  if (value < Enum{} || value > last) {
    reject("{} is {}, which this release does not know", name, static_cast<int>(value));
  }
}

void check_size(const char* name, std::int64_t size);
void check_range(const char* name, const SizeRange& range);

/// A launch's `own` size or, if that is unset, the problem's `usual` one. It must be `compiled`,
/// unless that is kDynamic.
std::int64_t launch_size(const char* name, std::int64_t own, std::int64_t usual,
                         const SizeRange& range, std::int64_t compiled);
/// `base` + `count` * `step`, which must stay within kMaxSpan.
std::int64_t extent(const char* name, std::int64_t base, std::int64_t count, std::int64_t step);

}  // namespace ck_jit::codegen
