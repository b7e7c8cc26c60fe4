#include "codegen/rows/arguments.hpp"

#include <algorithm>
#include <cmath>

#include "codegen/common/binding.hpp"
#include "codegen/common/dtype.hpp"
#include "codegen/common/overlap.hpp"

namespace ck_jit::codegen::rows {
namespace {

using device::rows::OperandRef;
using device::rows::RowsRef;
using std::int64_t;

// A pointer that would be ignored is most likely a field that the problem lacks.
void check_unused(const Signature& s, const TensorSpec& tensor, const void* pointer) {
  const bool serves_other_pass =
      s.backward && (tensor.name == "x" || tensor.name == "y" || tensor.name == "bias");
  if (pointer == nullptr || serves_other_pass) return;
  reject("{0} is given, but this {1} has no {0}; check the problem's fields", tensor.name,
         s.traits->name);
}

// Until a packet is aligned at each of `starts`, which counts elements.
void narrow(int& width, std::uint64_t starts, int bits) {
  while (starts * bits % std::min(width * bits, 128) != 0) width /= 2;
}

void bind_tensor(const Signature& s, const TensorSpec& tensor, Extent size, const void* pointer,
                 int64_t ld, Bound& bound) {
  if (size.rows == 0 || size.columns == 0) return;
  if (pointer == nullptr && tensor.use == TensorSpec::optional_output) return;
  const char* name = tensor.name.c_str();
  const int bits = bits_of(tensor.dtype);
  const std::uint64_t address = address_of(name, pointer, bytes_of(tensor.dtype));
  member_at<device::u64>(bound.params, tensor.param) = address;

  if (!tensor.has_ld() || ld == 0 || size.rows == 1) ld = size.columns;
  if (ld < 0 || (tensor.is_written() && ld < size.columns)) {
    reject("the leading dimension of {} is {}, but its rows have {} elements", name, ld,
           size.columns);
  }
  extent(name, extent(name, 0, 1, size.columns), size.rows - 1, ld);
  if (tensor.has_ld() || tensor.is_operand())
    member_at<RowsRef>(bound.params, tensor.param).ld = ld;

  const bool by_column = tensor.kind == TensorSpec::by_column || tensor.kind == TensorSpec::table;
  const bool spans_columns = s.channels == 0 || s.channels_last;  // said of a packet
  if (tensor.kind != TensorSpec::matrix && !(by_column && spans_columns)) return;
  const std::uint64_t first = address * 8 / bits, step = size.rows > 1 ? ld : 0;
  narrow(bound.aligned_width, first | step, bits);
  if (tensor.kind != TensorSpec::matrix) return;
  // x is bound first.
  const RowsRef& x = bound.params.x;
  const std::uint64_t x_first = x.address / bytes_of(s.input()), x_step = size.rows > 1 ? x.ld : 0;
  narrow(bound.ragged_width, (first - x_first) | (step - x_step), bits);
}

void bind_operand(const Signature& s, const TensorSpec& tensor, Extent size,
                  const ck_jit_rows_args& args, Bound& bound) {
  const ck_jit_operand& given = find_operand(args.operands, args.operand_count, tensor.name);
  if (given.data == nullptr && tensor.kind == TensorSpec::scalar) {
    member_at<OperandRef>(bound.params, tensor.param).value = given.value;
    return;
  }
  check_pointer_type(given, tensor.dtype);
  bind_tensor(s, tensor, size, given.data, given.ld, bound);
}

StridedView view_of(const Signature& s, const TensorSpec& tensor, const Params& p) {
  const auto [rows, columns] = tensor.extent(s, p.m, p.n);
  const int64_t ld = tensor.has_ld() ? member_at<const RowsRef>(p, tensor.param).ld : columns;
  return {member_at<const device::u64>(p, tensor.param),
          bytes_of(tensor.dtype, columns),
          {{{rows, bytes_of(tensor.dtype, ld)}}}};
}

}  // namespace

bool bind_arguments(const Signature& s, const std::vector<TensorSpec>& tensors,
                    const ck_jit_rows_problem& problem, const ck_jit_rows_args& args,
                    Bound& bound) {
  const int64_t m = launch_size("m", args.m, problem.m, range_of(problem.m_range), kDynamic);
  const int64_t n = launch_size("n", args.n, problem.n, range_of(problem.n_range), s.n);
  if (args.eps < 0 || !std::isfinite(args.eps)) {
    reject("eps is {}; it must be finite and not negative", args.eps);
  }
  check_packing(s, n, m > 1 ? args.ldy : 0);
  check_size("m * groups", m * s.statistics_per_row());
  bound = {{}, 16, 16};
  Params& p = bound.params;
  p.m = m, p.n = n, p.eps = args.eps;

  const bool is_empty = m == 0 || n == 0;
  for (const TensorSpec& tensor : tensors) {
    // Sums over nothing are all that an empty launch writes.
    if (is_empty && !(tensor.kind == TensorSpec::by_column && tensor.is_written())) continue;
    if (tensor.is_operand()) {
      bind_operand(s, tensor, tensor.extent(s, m, n), args, bound);
      continue;
    }
    const void* pointer = member_at<const void* const>(args, tensor.pointer);
    if (tensor.use == TensorSpec::absent) {
      check_unused(s, tensor, pointer);
    } else {
      const int64_t ld = tensor.has_ld() ? member_at<const int64_t>(args, tensor.ld) : 0;
      bind_tensor(s, tensor, tensor.extent(s, m, n), pointer, ld, bound);
    }
  }
  return !is_empty || p.dweight != 0 || p.dbias != 0;
}

void check_overlap(const Signature& s, const std::vector<TensorSpec>& tensors, const Params& p) {
  const auto is_used = [&](const TensorSpec& tensor) {
    return tensor.use != TensorSpec::absent && member_at<const device::u64>(p, tensor.param) != 0;
  };
  for (const TensorSpec& output : tensors) {
    if (!output.is_written() || !is_used(output)) continue;
    const StridedView written = view_of(s, output, p);
    for (const TensorSpec& other : tensors) {
      if (&other == &output || !is_used(other)) continue;
      const StridedView view = view_of(s, other, p);
      const bool in_place =
          !other.is_written() && output.has_ld() && other.has_ld() && view.is_same_as(written);
      if (in_place || overlap_of(written, view) == Overlap::none) continue;
      reject("{0} overlaps {1}, so the result would depend on timing. Give {0} memory of its own",
             output.name, other.name);
    }
  }
}

}  // namespace ck_jit::codegen::rows
