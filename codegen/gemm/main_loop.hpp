// A main loop is one template with its cost model and its launcher.
#pragma once

#include <cstddef>
#include <cstdint>
#include <string_view>
#include <vector>

#include "codegen/common/operation.hpp"
#include "codegen/gemm/emit.hpp"
#include "codegen/gemm/kernel.hpp"

namespace ck_jit::codegen {

/// A problem with several dynamic sizes chooses among this many tiles at most, which with the
/// generic kernel bounds what pre-warming it compiles.
inline constexpr std::size_t kShortMenu = 23;

enum class Menu { full, short_list };

/// A launch that tiles are ranked for.
struct Case {
  Sizes sizes;
  std::int64_t members = 1;
  int compute_units = 0;
};

/// GemmKernel describes the members that it forwards here.
class MainLoop {
 public:
  virtual ~MainLoop() = default;

  virtual std::string_view name() const = 0;
  /// The tiles that fit the target. None: this loop cannot run the signature there.
  virtual std::vector<Tile> tiles(const Target& target, const Signature& signature,
                                  Menu menu) const = 0;
  /// False for a loop that suits only some sizes: its tiles are ranked with a later loop's.
  virtual bool is_general() const { return true; }
  virtual Schedule schedule(const GemmKernel& kernel, const Sizes& sizes, std::int64_t members,
                            int compute_units) const = 0;
  /// What schedule() gives for each case. A loop may work out once what they share.
  virtual std::vector<double> seconds_of_each(const GemmKernel& kernel,
                                              const std::vector<Case>& cases) const {
    std::vector<double> seconds;
    seconds.reserve(cases.size());
    for (const Case& x : cases)
      seconds.push_back(schedule(kernel, x.sizes, x.members, x.compute_units).seconds);
    return seconds;
  }
  virtual Source source(const GemmKernel& kernel) const = 0;
  /// Adds the kernel to another's source. Only a loop that offers embedded signatures tiles has it.
  virtual void embed(const GemmKernel& /*kernel*/, const Extension& /*extension*/,
                     SourceWriter& /*writer*/) const {
    fail(Status::internal_error, "the {} loop cannot be embedded", name());
  }
  virtual std::vector<Figure> figures(const GemmKernel& /*kernel*/, const Sizes& /*sizes*/,
                                      std::int64_t /*members*/, int /*compute_units*/) const {
    return {};
  }

  virtual bool accepts(const GemmKernel& kernel, const GemmParams& call) const = 0;
  virtual bool workspace_is_optional(const GemmKernel& /*kernel*/,
                                     const GemmParams& /*call*/) const {
    return true;
  }
  virtual std::size_t workspace_bytes(const GemmKernel& kernel, const GemmParams& call,
                                      const Schedule& schedule) const = 0;
  virtual std::size_t workspace_bound(const GemmKernel& kernel, const Sizes& largest,
                                      std::int64_t members, int compute_units) const = 0;
  virtual void launch(const GemmKernel& kernel, GemmParams& call, const Schedule& schedule,
                      Launcher& launcher) const = 0;
};

/// Most specialised first. A problem has the tiles of all, up to the first general one with any.
const std::vector<const MainLoop*>& main_loops();

}  // namespace ck_jit::codegen
