#include "codegen/gemm/overlap.hpp"

#include "codegen/common/dtype.hpp"
#include "codegen/common/errors.hpp"
#include "codegen/common/overlap.hpp"
#include "codegen/gemm/problem.hpp"

namespace ck_jit::codegen {
namespace {

using std::int64_t;

struct Buffer {
  const char* name;
  StridedView view;
  // Set for a matrix whose every element is used only for the same element of D.
  Layout elementwise = Layout::unspecified;
  bool is_atomic = false;  // so members of the batch may share it
};

void refuse(Overlap overlap, const char* output, const char* other) {
  if (overlap == Overlap::none) return;
  reject("{} {} {}, so the result would depend on timing. Give {} memory of its own", output,
         overlap == Overlap::some ? "overlaps" : "is strided so that it may overlap", other,
         output);
}

class Buffers {
 public:
  Buffers(const Signature& signature, const GemmParams& call, bool transposed)
      : s_(signature), call_(call), transposed_(transposed) {}

  /// Calls `visit(buffer, is_written)` for all the memory that the host can see the launch use.
  template <class Visit>
  void for_each(Visit visit) const {
    const int64_t columns = int64_t{call_.n} * s_.b_columns_per_output();
    const int64_t groups = std::max<int64_t>(s_.groups.count, 1);
    if (call_.pointer_arrays == 0) {
      visit(like_d("D", s_.d, call_.d), true);
      if (call_.beta != 0) visit(like_d("C", s_.c, call_.c), false);
    }
    if (call_.k != 0 && call_.pointer_arrays == 0) {
      visit({transposed_ ? "B" : "A", matrix(s_.a, call_.a, {call_.m, call_.k})}, false);
      visit({transposed_ ? "A" : "B", matrix(s_.b, call_.b, {call_.k, columns}, groups)}, false);
    }
    if (call_.k != 0 && s_.a_scale.scaling != Scaling::none) {
      const Shape shape = a_scale_shape(s_.a_scale, call_.m, call_.k);
      visit({transposed_ ? "b_scale" : "a_scale", factors(s_.a_scale, call_.a_scale, shape, 1)},
            false);
    }
    if (call_.k != 0 && s_.b_scale.scaling != Scaling::none) {
      const Shape shape = b_scale_shape(s_.b_scale, call_.k, columns);
      StridedView view = factors(s_.b_scale, call_.b_scale, shape, groups);
      visit({transposed_ ? "a_scale" : "b_scale", view}, false);
      view.address = call_.b_zero;
      if (s_.b_scale.zero_points) visit({"b_zero", view}, false);
    }
    if (const int64_t count = s_.groups.count + s_.depth_groups; count > 0)
      visit({"group_offsets", {call_.group_offsets, 4 * (count + 1)}}, false);

    const device::OperandRef* ref = call_.operands;
    for (const ExpressionOperand& operand : s_.epilogue.operands) {
      if (ref->matrix.address != 0) visit(named(operand, *ref, groups), operand.output);
      ++ref;
    }
  }

 private:
  StridedView batched(DType type, const device::MatrixRef& ref, int64_t length,
                      int64_t lines) const {
    return {ref.address,
            bytes_of(type, length),
            {{{lines, bytes_of(type, ref.ld)},
              {call_.batch, bytes_of(type, ref.stride)},
              {call_.outer_batch, bytes_of(type, ref.outer_stride)}}}};
  }

  StridedView matrix(MatrixType type, const device::MatrixRef& ref, Shape shape,
                     int64_t count = 1) const {
    return type.layout == Layout::row_major
               ? batched(type.dtype, ref, shape.columns, shape.rows * count)
               : batched(type.dtype, ref, shape.rows, shape.columns * count);
  }

  Buffer like_d(const char* name, MatrixType type, const device::MatrixRef& ref) const {
    return {name, matrix(type, ref, {call_.m, call_.n}), type.layout};
  }

  StridedView factors(const Scale& scale, const device::ScaleRef& ref, Shape shape,
                      int64_t groups) const {
    return batched(scale.dtype, {ref.address, 0, ref.stride, ref.outer_stride},
                   shape.rows * shape.columns * groups, 1);
  }

  Buffer named(const ExpressionOperand& operand, const device::OperandRef& ref,
               int64_t groups) const {
    const char* name = operand.name.c_str();
    if (operand.indexing == Indexing::matrix) {
      return like_d(name, {operand.dtype, operand.layout}, ref.matrix);
    }
    const int64_t length = operand.indexing == Indexing::by_row      ? call_.m
                           : operand.indexing == Indexing::by_column ? call_.n
                                                                     : 1;
    device::MatrixRef by_group = ref.matrix;
    by_group.ld = ref.group_stride;
    return {name, batched(operand.dtype, by_group, length, groups), Layout::unspecified,
            operand.is_amax()};
  }

  const Signature& s_;
  const GemmParams& call_;
  bool transposed_;
};

}  // namespace

void check_overlap(const Signature& signature, const GemmParams& call, bool transposed) {
  // The members' addresses are on the device, but the same array holds the same ones.
  if (call.pointer_arrays != 0 && call.k != 0) {
    if (call.d.address == call.a.address) refuse(Overlap::some, "D", transposed ? "B" : "A");
    if (call.d.address == call.b.address) refuse(Overlap::some, "D", transposed ? "A" : "B");
  }
  const Buffers buffers(signature, call, transposed);
  buffers.for_each([&](const Buffer& output, bool is_written) {
    if (!is_written) return;
    if (!output.is_atomic)
      refuse(overlap_within(output.view), output.name, "itself from one batch member to another");
    buffers.for_each([&](const Buffer& other, bool also_written) {
      if (other.name == output.name) return;
      const bool in_place = !also_written && other.elementwise == output.elementwise &&
                            other.view.is_same_as(output.view);
      if (!in_place) refuse(overlap_of(output.view, other.view), output.name, other.name);
    });
  });
}

}  // namespace ck_jit::codegen
