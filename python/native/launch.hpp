// A problem whose shapes and strides are settled, so that a call brings only addresses and numbers.
#pragma once

#include <nanobind/nanobind.h>

#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <tuple>
#include <vector>

#include "python/native/context.hpp"

namespace ck_jit::python {

using Address = std::uintptr_t;

class Launch {
 public:
  /// The ld, stride, outer_stride and group_stride of an expression's operand.
  using Strides = std::tuple<std::int64_t, std::int64_t, std::int64_t, std::int64_t>;
  /// A member of the operation's launch struct or, with strides, an operand.
  using Parameter = std::pair<std::string, std::optional<Strides>>;
  using Constants = std::map<std::string, std::int64_t>;
  /// A parameter's address, or its number.
  struct Value {
    Address address = 0;
    double number = 0;

    /// An int is an address, and a float a number.
    static Value of(nanobind::handle x);
  };
  using Values = std::vector<Value>;

  Launch(Device device, const std::string& problem, std::vector<Parameter> parameters,
         Constants constants);

  /// `values` has one for each parameter. `allocate` gives a workspace of so many bytes as (owner,
  /// address). If that is 0, or `allocate` is None, the library sees to it. The GIL is held only to
  /// call `allocate`.
  void run(const Context& context, Address stream, nanobind::handle allocate,
           const Values& values) const;
  /// Starts to compile what `run` would need for them.
  void prefetch(const Context& context, const Values& values) const;

 private:
  struct Arguments;

  Device device_;
  Problem problem_;
  std::vector<Parameter> parameters_;
  Constants constants_;
};

Launch::Values values_of(const nanobind::list& list);

}  // namespace ck_jit::python
