#pragma once

#include <array>
#include <type_traits>
#include <vector>

/// What the calling convention knows of a function: each parameter's size, or 0 for a pointer.
template <class Return, class... Parameters>
std::vector<int> passing(Return (* /*function*/)(Parameters...)) {
  return {int{sizeof(std::conditional_t<std::is_void_v<Return>, char, std::array<Return, 1>>)},
          (std::is_pointer_v<Parameters> ? 0 : int{sizeof(std::array<Parameters, 1>)})...};
}
