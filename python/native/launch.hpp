// A product whose shapes and strides are settled, so that a call brings only addresses.
#pragma once

#include <nanobind/nanobind.h>

#include <cstdint>
#include <string>
#include <tuple>
#include <vector>

#include "python/native/context.hpp"

namespace ck_jit::python {

using Address = std::uintptr_t;

class Launch {
 public:
  /// An epilogue operand's name, ld, stride, outer_stride and group_stride.
  using Operand = std::tuple<std::string, std::int64_t, std::int64_t, std::int64_t, std::int64_t>;

  Launch(Device device, const std::string& problem, std::vector<Operand> operands,
         std::int64_t a_scale_count, std::int64_t b_scale_count);

  /// Each of `operands` is an address, or a float that is the value itself. `allocate` gives a
  /// workspace of so many bytes as (owner, address); if it is None, the library allocates.
  /// The GIL is held only to read the arguments and to call `allocate`.
  void run(const Context& context, Address stream, nanobind::handle allocate, Address a, Address b,
           Address d, const nanobind::tuple& operands, Address a_scale, Address b_scale,
           Address b_zero, Address group_offsets, Address c, double alpha, double beta) const;

 private:
  Device device_;
  Problem problem_;
  std::vector<Operand> operands_;
  std::int64_t a_scale_count_, b_scale_count_;
};

}  // namespace ck_jit::python
