#pragma once

#include <ck_jit/types.hpp>

#include <fmt/format.h>

#include <utility>

namespace ck_jit {

template <class... Args>
[[noreturn]] void fail(Status status, fmt::format_string<Args...> format, Args&&... args) {
  throw Error(status, fmt::format(format, std::forward<Args>(args)...));
}

/// Reports bad input. The message names the cause and, where it is not plain, the remedy.
template <class... Args>
[[noreturn]] void reject(fmt::format_string<Args...> format, Args&&... args) {
  fail(Status::invalid_argument, format, std::forward<Args>(args)...);
}

}  // namespace ck_jit
