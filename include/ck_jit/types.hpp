// The values of the C++ API: a problem, a launch's arguments and the error. Include
// <ck_jit/ck_jit.hpp> rather than this file.
#pragma once

#include <ck_jit/types.h>

#include <cstddef>
#include <cstdint>
#include <stdexcept>
#include <string>
#include <type_traits>
#include <vector>

// HIP's and CUDA's 16-bit floats, so that operand() knows them without their headers.
// NOLINTBEGIN(bugprone-reserved-identifier)
struct __half;
struct __hip_bfloat16;
struct __nv_bfloat16;
struct hip_bfloat16;
// NOLINTEND(bugprone-reserved-identifier)

namespace ck_jit {

inline constexpr std::int64_t unset = CK_JIT_UNSET;
inline constexpr std::int64_t max_size = CK_JIT_MAX_SIZE;

enum class Status : ck_jit_status {
  success = CK_JIT_SUCCESS,
  invalid_argument = CK_JIT_INVALID_ARGUMENT,
  unknown_target = CK_JIT_UNKNOWN_TARGET,
  no_device = CK_JIT_NO_DEVICE,
  no_compiler = CK_JIT_NO_COMPILER,
  compile_failed = CK_JIT_COMPILE_FAILED,
  cache_miss = CK_JIT_CACHE_MISS,
  device_error = CK_JIT_DEVICE_ERROR,
  out_of_memory = CK_JIT_OUT_OF_MEMORY,
  internal_error = CK_JIT_INTERNAL_ERROR,
};

class Error : public std::runtime_error {
 public:
  Error(Status status, const std::string& message) : std::runtime_error(message), status_(status) {}
  Status status() const noexcept { return status_; }

 private:
  Status status_;
};

enum class DType : ck_jit_dtype {
  unspecified = CK_JIT_DTYPE_UNSPECIFIED,
  f64 = CK_JIT_F64,
  f32 = CK_JIT_F32,
  f16 = CK_JIT_F16,
  bf16 = CK_JIT_BF16,
  i8 = CK_JIT_I8,
  i32 = CK_JIT_I32,
  f8e4m3 = CK_JIT_F8E4M3,
  f8e5m2 = CK_JIT_F8E5M2,
  f8e4m3fnuz = CK_JIT_F8E4M3FNUZ,
  f8e5m2fnuz = CK_JIT_F8E5M2FNUZ,
  u4 = CK_JIT_U4,
  f4e2m1 = CK_JIT_F4E2M1,
  f8e8m0 = CK_JIT_F8E8M0,
};

enum class Layout : ck_jit_layout {
  unspecified = CK_JIT_LAYOUT_UNSPECIFIED,
  row_major = CK_JIT_ROW_MAJOR,
  col_major = CK_JIT_COL_MAJOR,
};

enum class Sizing : ck_jit_sizing {
  automatic = CK_JIT_SIZE_AUTOMATIC,
  fixed = CK_JIT_SIZE_FIXED,
  dynamic = CK_JIT_SIZE_DYNAMIC,
};

enum class Math : ck_jit_math {
  standard = CK_JIT_MATH_STANDARD,
  tf32 = CK_JIT_MATH_TF32,
  keep_denormals = CK_JIT_MATH_KEEP_DENORMALS,
  flush_denormals = CK_JIT_MATH_FLUSH_DENORMALS,
};

enum class Scaling : ck_jit_scaling {
  none = CK_JIT_SCALING_NONE,
  tensor = CK_JIT_SCALING_TENSOR,
  channel = CK_JIT_SCALING_CHANNEL,
  group = CK_JIT_SCALING_GROUP,
  block = CK_JIT_SCALING_BLOCK,
};

enum class Grouping : ck_jit_grouping {
  none = CK_JIT_GROUPING_NONE,
  rows = CK_JIT_GROUPING_ROWS,
  depth = CK_JIT_GROUPING_DEPTH,
};

// The structs grow from release to release, and this namespace is then renamed. Two libraries in
// one process, built against different releases, thus never share an inline function.
inline namespace v0_2 {

/// How a matrix lies in memory. Strides count elements.
struct Matrix {
  DType dtype = DType::unspecified;
  Layout layout = Layout::unspecified;
  std::int64_t ld = 0;                ///< 0: packed
  std::int64_t stride = unset;        ///< between batch members; unset: packed, 0: broadcast
  std::int64_t outer_stride = unset;  ///< between outer batch members, likewise
};

/// The values that m, n or k may take at launch.
struct SizeRange {
  Sizing sizing = Sizing::automatic;
  std::int64_t min = 0;
  std::int64_t max = max_size;
};

constexpr SizeRange dynamic(std::int64_t min = 0, std::int64_t max = max_size) {
  return {Sizing::dynamic, min, max};
}
constexpr SizeRange fixed() { return {Sizing::fixed, 0, max_size}; }

/// The factors that a quantised A or B is multiplied by. They form a packed matrix that is
/// oriented like the operand: for groups of 128 in A, m x k/128.
struct Scale {
  Scaling scaling = Scaling::none;
  std::int64_t size = 128;              ///< of a group or block
  DType dtype = DType::f32;             ///< f32, f16 or bf16
  Layout layout = Layout::unspecified;  ///< unspecified: the operand's
  bool zero_points = false;             ///< weights only: B stands for (B - zero) * scale
};

/// A grouped product: each run of rows of A and D has a B of its own. The Bs are consecutive.
struct Groups {
  Grouping grouping = Grouping::none;
  std::int64_t count = 0;
};

/// Describes an epilogue operand that does not have D's type or layout.
struct OperandType {
  std::string name;
  DType dtype = DType::unspecified;
  Layout layout = Layout::unspecified;
};

/// D = epilogue(alpha * A * B + beta * C), where A is m x k, B is k x n, C and D are m x n.
/// Every field has an initialiser, so that C++20's designated ones may leave any out unwarned.
struct GemmProblem {
  std::int64_t m = 0, n = 0, k = 0;
  Matrix a{};  ///< row-major unless described
  Matrix b{};  ///< of A's type and column-major unless described
  Matrix c{};  ///< lies like D unless described
  Matrix d{};  ///< row-major, and of A's type (i32 for plain i8, bf16 for fp8) unless described

  SizeRange m_range{}, n_range{}, k_range{};

  std::int64_t batch = 1;
  std::int64_t outer_batch = 1;
  bool pointer_arrays = false;  ///< A, B, C and D are device arrays of one pointer a batch member

  Math math = Math::standard;

  /// Such as "gelu(acc + bias[n]) + residual[m,n]". One that reads `gate` and `up` in place of
  /// `acc` is gated: B is then k x 2n, the gate's columns first.
  std::string epilogue{};
  std::vector<OperandType> operand_types{};

  Scale a_scale{}, b_scale{};
  Groups groups{};
};

using Operand = ck_jit_operand;
using WeightPacking = ck_jit_weight_packing;

namespace detail {

template <class T, class... Types>
inline constexpr bool is_one_of = (std::is_same_v<T, Types> || ...);

/// What a pointer to T says of its elements, as ck_jit_typed_operand() takes it.
template <class T, std::size_t Bytes = sizeof(T)>
constexpr ck_jit_dtype type_behind(const T* /*pointer*/) {
  if (is_one_of<T, double>) return CK_JIT_F64;
  if (is_one_of<T, float>) return CK_JIT_F32;
  if (is_one_of<T, std::int32_t>) return CK_JIT_I32;
  if (is_one_of<T, std::int8_t>) return CK_JIT_I8;
  if (is_one_of<T, __half>) return CK_JIT_F16;
#ifdef __FLT16_MAX__
  if (__extension__ is_one_of<T, _Float16>) return CK_JIT_F16;
#endif
  if (is_one_of<T, __hip_bfloat16, hip_bfloat16, __nv_bfloat16>) return CK_JIT_BF16;
  // Bytes may hold anything, and so may a larger struct, such as a vector of elements.
  const bool is_opaque =
      is_one_of<T, char, unsigned char, std::byte> || (!std::is_arithmetic_v<T> && Bytes > 2);
  if (is_opaque) return CK_JIT_DTYPE_UNSPECIFIED;
  return static_cast<ck_jit_dtype>(8 * Bytes);
}
constexpr ck_jit_dtype type_behind(const void* /*pointer*/) { return CK_JIT_DTYPE_UNSPECIFIED; }

}  // namespace detail

/// An epilogue operand in device memory. `name` must outlive the launch call.
inline Operand operand(const char* name, const void* data) {
  return ck_jit_device_operand(name, data);
}
/// The launch fails unless T is the type that the problem declares, or one that stores it, such as
/// std::uint16_t for bf16.
template <class T, class = std::enable_if_t<!std::is_void_v<T>>>
Operand operand(const char* name, const T* data) {
  return ck_jit_typed_operand(name, data, detail::type_behind(data));
}
/// An epilogue scalar that the host knows.
inline Operand scalar(const char* name, double value) { return ck_jit_scalar_operand(name, value); }

/// One launch. ck_jit_gemm_args describes the fields.
struct GemmArgs {
  const void* a = nullptr;
  const void* b = nullptr;
  const void* c = nullptr;
  void* d = nullptr;
  double alpha = 1;
  double beta = 0;

  std::int64_t m = unset, n = unset, k = unset;
  std::int64_t lda = 0, ldb = 0, ldc = 0, ldd = 0;
  std::int64_t batch = unset, outer_batch = unset;
  std::int64_t stride_a = unset, stride_b = unset, stride_c = unset, stride_d = unset;
  std::int64_t outer_stride_a = unset, outer_stride_b = unset;
  std::int64_t outer_stride_c = unset, outer_stride_d = unset;

  void* workspace = nullptr;
  std::size_t workspace_size = 0;

  std::vector<Operand> operands{};

  const void* a_scale = nullptr;
  const void* b_scale = nullptr;
  const void* b_zero = nullptr;
  std::int64_t a_scale_count = 0, b_scale_count = 0;

  const std::int32_t* group_offsets = nullptr;
};

namespace detail {

/// The result borrows `x.operands`.
inline ck_jit_gemm_args to_c(const GemmArgs& x) {
  // clang-format off
  return {sizeof(ck_jit_gemm_args), x.a, x.b, x.c, x.d, x.alpha, x.beta,
          x.m, x.n, x.k, x.lda, x.ldb, x.ldc, x.ldd, x.batch, x.outer_batch,
          x.stride_a, x.stride_b, x.stride_c, x.stride_d,
          x.outer_stride_a, x.outer_stride_b, x.outer_stride_c, x.outer_stride_d,
          x.workspace, x.workspace_size, x.operands.data(), x.operands.size(),
          x.a_scale, x.b_scale, x.b_zero, x.a_scale_count, x.b_scale_count, x.group_offsets};
  // clang-format on
}

}  // namespace detail
}  // namespace v0_2
}  // namespace ck_jit
