// The vendor's library that `ck-jit bench` times beside ours. It is opened at run time.
#pragma once

#include <ck_jit/types.hpp>

#include <cstddef>
#include <functional>
#include <memory>
#include <string>
#include <string_view>
#include <vector>

#include "codegen/common/target.hpp"
#include "src/platform/platform.hpp"

namespace ck_jit::tools {

inline constexpr std::size_t kPeerWorkspaceBytes = std::size_t{32} << 20;

/// Launches one product on a stream that may be under capture.
using GemmLaunch = std::function<void(const GemmArgs&, runtime::Stream)>;

/// f64, i32 or f32.
DType sum_type_of(const GemmProblem& problem);

/// alpha or beta, in the type of the sums.
union Factor {
  Factor(double value, DType type) {
    if (type == DType::f64) f64 = value;
    if (type == DType::f32) f32 = static_cast<float>(value);
    if (type == DType::i32) i32 = static_cast<int>(value);
  }
  double f64;
  float f32;
  int i32;
};

class Peer {
 public:
  virtual ~Peer() = default;
  virtual std::string_view name() const = 0;

  /// Up to `count` ways to run the product, the library's first choice first; none if it cannot.
  /// `problem` is a Trial's launched(), and `args` are like those of every later launch.
  virtual std::vector<GemmLaunch> choices(const GemmProblem& problem, const GemmArgs& args,
                                          int count) = 0;
};

// Each throws an Error if the library cannot be opened.
std::unique_ptr<Peer> open_cublaslt(runtime::Platform& platform);
std::unique_ptr<Peer> open_hipblaslt(runtime::Platform& platform);
std::unique_ptr<Peer> open_rocblas(runtime::Platform& platform);

/// The library that `name` names; or, if that is empty, the one that frameworks use on this target.
/// Null, with a note of why, if there is none.
std::unique_ptr<Peer> open_peer(runtime::Platform& platform, const codegen::Target& target,
                                const std::string& name);

}  // namespace ck_jit::tools
