#include "codegen/gemm/arguments.hpp"

#include <algorithm>
#include <cstdint>

#include "codegen/common/binding.hpp"
#include "codegen/common/dtype.hpp"
#include "codegen/common/errors.hpp"
#include "codegen/gemm/problem.hpp"

namespace ck_jit::codegen {
namespace {

using device::MatrixRef;
using device::ScaleRef;

struct Names {
  const char *matrix, *ld, *stride, *outer_stride;
};

std::int64_t either(std::int64_t own, std::int64_t otherwise) {
  return own == unset ? otherwise : own;
}

class Binder {
 public:
  Binder(const Signature& signature, const GemmProblem& problem, const ck_jit_gemm_args& args)
      : s_(signature),
        p_(problem),
        x_(args),
        m_(launch_size("m", args.m, problem.m, problem.m_range, signature.sizes.m)),
        n_(launch_size("n", args.n, problem.n, problem.n_range, signature.sizes.n)),
        k_(launch_size("k", args.k, problem.k, problem.k_range, signature.sizes.k)),
        b_columns_(n_ * signature.b_columns_per_output()),
        groups_(std::max<std::int64_t>(signature.groups.count, 1)),
        batch_(either(args.batch, problem.batch)),
        outer_batch_(either(args.outer_batch, problem.outer_batch)) {
    check_batch(batch_, outer_batch_);
    check_size("the width of a gated B", b_columns_);
    if (s_.depth_groups == 0) return;
    if (batch_ != 1 || outer_batch_ != 1 || p_.pointer_arrays)
      reject("groups along k cannot be a batch as well");
    batch_ = s_.depth_groups;
  }

  bool bind(GemmParams& call) const {
    place_matrices(call);
    if (m_ == 0 || n_ == 0 || batch_ == 0 || outer_batch_ == 0) return false;

    const bool multiplies = k_ != 0 && x_.alpha != 0;
    call.m = m_;
    call.n = n_;
    call.k = multiplies ? k_ : 0;
    call.declared_k = k_;
    call.batch = batch_;
    call.outer_batch = outer_batch_;
    call.pointer_arrays = p_.pointer_arrays ? 1 : 0;
    call.alpha = multiplies ? x_.alpha : 0;
    call.beta = x_.beta;
    call.first_tile = call.first_member = call.k_per_split = 0;
    call.whole_tiles = call.split_tiles = 0;
    call.splits = 1;
    call.workspace = 0;

    if (multiplies) {
      call.a.address = matrix_address("A", x_.a, s_.a.dtype);
      call.b.address = matrix_address("B", x_.b, s_.b.dtype);
    }
    if (x_.beta != 0) {
      if (s_.epilogue.gated) reject("beta is {}, but a gated product has no C; pass 0", x_.beta);
      call.c.address = matrix_address("C", x_.c, s_.c.dtype);
    }
    call.d.address = matrix_address("D", x_.d, s_.d.dtype);
    check_output("D", call.d, p_.pointer_arrays);
    const bool is_grouped = s_.groups.count > 0 || s_.depth_groups > 0;
    call.group_offsets = is_grouped ? address_of("group_offsets", x_.group_offsets, 4) : 0;

    call.a_scale = call.b_scale = {};
    call.b_zero = 0;
    if (multiplies) bind_scales(call);
    bind_operands(call);
    return true;
  }

 private:
  // `count` consecutive matrices make one batch member.
  MatrixRef place(const Names& names, Layout layout, Shape shape, std::int64_t ld,
                  std::int64_t stride, std::int64_t outer_stride, std::int64_t count = 1) const {
    MatrixRef ref{};
    ref.ld = checked_ld(names.ld, ld, layout, shape);
    const std::int64_t lines = layout == Layout::row_major ? shape.rows : shape.columns;
    const std::int64_t member = extent(names.matrix, 0, lines * count, ref.ld);
    ref.stride = checked_stride(names.stride, stride, member);
    // Members that share one matrix take the room of one.
    const std::int64_t inner =
        ref.stride == 0 ? member : extent(names.matrix, 0, batch_, ref.stride);
    ref.outer_stride = checked_stride(names.outer_stride, outer_stride, inner);
    extent(names.matrix, 0, outer_batch_, ref.outer_stride);
    return ref;
  }

  void place_matrices(GemmParams& call) const {
    const auto ld = [](std::int64_t own, const Matrix& matrix) {
      return own != 0 ? own : matrix.ld;
    };
    const auto input_stride = [&](std::int64_t own, const Matrix& matrix) {
      return s_.depth_groups > 0 ? 0 : either(own, matrix.stride);
    };
    call.a =
        place({"A", "lda", "stride_a", "outer_stride_a"}, s_.a.layout, {m_, k_}, ld(x_.lda, p_.a),
              input_stride(x_.stride_a, p_.a), either(x_.outer_stride_a, p_.a.outer_stride));
    call.b = place({"B", "ldb", "stride_b", "outer_stride_b"}, s_.b.layout, {k_, b_columns_},
                   ld(x_.ldb, p_.b), input_stride(x_.stride_b, p_.b),
                   either(x_.outer_stride_b, p_.b.outer_stride), groups_);
    call.d =
        place({"D", "ldd", "stride_d", "outer_stride_d"}, s_.d.layout, {m_, n_}, ld(x_.ldd, p_.d),
              either(x_.stride_d, p_.d.stride), either(x_.outer_stride_d, p_.d.outer_stride));
    call.b_group_stride = call.b.ld * (s_.b.layout == Layout::row_major ? k_ : b_columns_);

    // C lies like D in whatever it leaves open, unless its layout is another.
    const MatrixRef like = s_.c.layout == s_.d.layout ? call.d : MatrixRef{0, 0, unset, unset};
    const std::int64_t ldc = ld(x_.ldc, p_.c);
    const bool same_ld = ldc == 0 || ldc == like.ld;
    const std::int64_t stride = either(x_.stride_c, p_.c.stride);
    const bool same_stride = same_ld && (stride == unset || stride == like.stride);
    call.c = place({"C", "ldc", "stride_c", "outer_stride_c"}, s_.c.layout, {m_, n_},
                   same_ld ? like.ld : ldc, same_stride ? like.stride : stride,
                   either(either(x_.outer_stride_c, p_.c.outer_stride),
                          same_stride ? like.outer_stride : unset));

    check_packing("A", "lda", s_.a.dtype, call.a);
    check_packing("B", "ldb", s_.b.dtype, call.b);
  }

  void check_packing(const char* name, const char* ld, DType type, const MatrixRef& ref) const {
    if (k_ > 0 && ((k_ | ref.ld | ref.stride | ref.outer_stride) & (packing_of(type) - 1)) != 0) {
      reject("k is {} and {} is {}; for a {} {} they and its strides must be multiples of {}", k_,
             ld, ref.ld, name_of(type), name, packing_of(type));
    }
  }

  device::u64 matrix_address(const char* name, const void* pointer, DType type) const {
    if (p_.pointer_arrays) return address_of(name, pointer, sizeof(void*));
    return address_of(name, pointer, bytes_of(type, packing_of(type)));
  }

  void check_output(const char* name, const MatrixRef& ref, bool by_pointers) const {
    if (by_pointers) return;
    if ((batch_ > 1 && ref.stride == 0) || (outer_batch_ > 1 && ref.outer_stride == 0)) {
      reject("{} has a batch stride of 0, so several members would write one matrix", name);
    }
  }

  // The factors are packed: one set for each group of each distinct matrix of the batch.
  ScaleRef place_scale(const char* name, const Scale& scale, const void* factors,
                       std::int64_t given_count, Shape shape, bool is_b,
                       const MatrixRef& matrix) const {
    if (scale.scaling == Scaling::none) {
      if (factors != nullptr) reject("{0} is given, but the problem's {0} has no scaling", name);
      return {};
    }
    ScaleRef ref{};
    ref.address = address_of(name, factors, bytes_of(scale.dtype));
    const bool by_rows = scale.layout == Layout::row_major;
    const std::int64_t row_step = by_rows ? shape.columns : 1;
    const std::int64_t column_step = by_rows ? 1 : shape.rows;
    std::int64_t count = shape.rows * shape.columns;
    if (is_b) {
      ref.group_stride = count;
      count *= groups_;
    }
    if (scale.scaling != Scaling::tensor) {
      ref.channel_step = is_b ? column_step : row_step;
      ref.k_step = is_b ? row_step : column_step;
      if (p_.pointer_arrays || matrix.stride != 0) {
        ref.stride = count;
        count = extent(name, 0, count, batch_);
      }
      if (p_.pointer_arrays || matrix.outer_stride != 0) {
        ref.outer_stride = count;
        count = extent(name, 0, count, outer_batch_);
      }
    }
    if (given_count != 0 && given_count != count) {
      reject("{} has {} elements, but its shape is {} x {}, which makes {} for this launch", name,
             given_count, shape.rows, shape.columns, count);
    }
    return ref;
  }

  void bind_scales(GemmParams& call) const {
    call.a_scale = place_scale("a_scale", s_.a_scale, x_.a_scale, x_.a_scale_count,
                               a_scale_shape(s_.a_scale, m_, k_), false, call.a);
    call.b_scale = place_scale("b_scale", s_.b_scale, x_.b_scale, x_.b_scale_count,
                               b_scale_shape(s_.b_scale, k_, b_columns_), true, call.b);
    if (s_.b_scale.zero_points) {
      call.b_zero = address_of("b_zero", x_.b_zero, bytes_of(s_.b_scale.dtype));
    } else if (x_.b_zero != nullptr) {
      reject("b_zero is given, but the problem's b_scale has no zero_points");
    }
  }

  void bind_operands(GemmParams& call) const {
    device::OperandRef* ref = call.operands;
    for (const ExpressionOperand& operand : s_.epilogue.operands) {
      const char* name = operand.name.c_str();
      const ck_jit_operand& given = find_operand(x_.operands, x_.operand_count, operand.name);
      *ref = {};
      if (operand.indexing == Indexing::matrix) {
        ref->matrix = place({name, name, name, name}, operand.layout, {m_, n_}, given.ld,
                            given.stride, given.outer_stride);
      } else {
        ref->matrix.stride = checked_stride(name, given.stride, 0);
        ref->matrix.outer_stride = checked_stride(name, given.outer_stride, 0);
        if (s_.groups.count > 0 && operand.indexing != Indexing::by_row) {
          ref->group_stride = checked_stride(name, given.group_stride, 0);
        }
      }
      if (operand.indexing == Indexing::scalar && !operand.output && given.data == nullptr) {
        ref->value = given.value;
      } else {
        check_pointer_type(given, operand.dtype);
        ref->matrix.address = address_of(name, given.data, bytes_of(operand.dtype));
      }
      if (operand.output && !operand.is_amax()) check_output(name, ref->matrix, false);
      ++ref;
    }
  }

  const Signature& s_;
  const GemmProblem& p_;
  const ck_jit_gemm_args& x_;
  const std::int64_t m_, n_, k_, b_columns_, groups_;
  std::int64_t batch_;  // each group along k is a member, and they share A and B
  const std::int64_t outer_batch_;
};

}  // namespace

bool bind_arguments(const Signature& signature, const GemmProblem& problem,
                    const ck_jit_gemm_args& args, GemmParams& call) {
  return Binder(signature, problem, args).bind(call);
}

}  // namespace ck_jit::codegen
