// What `ck-jit bench` holds an operation against, beyond the floor of its traffic.
#pragma once

#include <memory>
#include <string>
#include <vector>

#include "src/check/timing.hpp"
#include "tools/bench/measurement.hpp"

namespace ck_jit::tools {

struct PeerOptions {
  std::string name;  // empty: the usual BLAS library for the GPU
  int choices = 8;
};

// A library may round partial sums, and the value before an activation, to the output's type.
inline constexpr double kPeerSlack = 4096;

/// One operation's peer. An operation needs none.
class Comparison {
 public:
  virtual ~Comparison() = default;

  /// Empty if there is no library to time.
  virtual std::string peer_name() const = 0;
  /// The device's best rate for this launch's arithmetic, or 0 if that is unknown.
  virtual double known_tflops(const check::Trial& trial) const = 0;
  /// What a script needs, beyond the problem, to time the same launch elsewhere.
  virtual Record details(const check::Trial& trial) const = 0;
  /// The peer's choices that give the right result, its first choice first. May set `remark`.
  virtual std::vector<check::LaunchFunction> choices(const codegen::Problem& problem,
                                                     check::Trial& trial, std::string& remark) = 0;
};

std::unique_ptr<Comparison> compare_gemm(runtime::Platform& platform, const PeerOptions& options);
/// Null, with a note of why, if MIOpen cannot be opened.
std::unique_ptr<Comparison> compare_conv();

/// Null for an operation that has no peer.
inline std::unique_ptr<Comparison> open_comparison(const codegen::Operation& operation,
                                                   runtime::Platform& platform,
                                                   const PeerOptions& options) {
  if (operation.name == "gemm") return compare_gemm(platform, options);
  const bool has_miopen = platform.name() == "hip" && options.choices > 0;
  return operation.name == "conv" && has_miopen ? compare_conv() : nullptr;
}

}  // namespace ck_jit::tools
