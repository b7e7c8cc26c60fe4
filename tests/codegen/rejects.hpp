#pragma once

#include <gmock/gmock.h>
#include <ck_jit/types.hpp>

#include <string>

namespace ck_jit::test {

/// Matches a call that throws an Error whose message has `words`.
inline auto rejects(const std::string& words) {
  return testing::ThrowsMessage<Error>(testing::HasSubstr(words));
}

}  // namespace ck_jit::test
