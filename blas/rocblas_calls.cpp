// Whatever rocBLAS might reject is refused, so that the program gets rocBLAS's own status for it.
#include "blas/rocblas_calls.hpp"

#include <algorithm>
#include <array>
#include <vector>

#include "blas/complex_gemm.hpp"
#include "blas/library.hpp"
#include "blas/trsm.hpp"
#include "blas/vendor.hpp"

namespace ck_jit::blas::rocblas {
namespace {

constexpr int kSuccess = 0, kSizeUnchanged = 10;
constexpr int kAsItIs = 111, kConjugated = 113;
constexpr int kUpper = 121, kLower = 122, kNonUnit = 131, kUnit = 132, kLeft = 141, kRight = 142;
constexpr std::uint32_t kPackedI8 = 1, kOnlyChecksSolution = 8;

/// What the program has set in its handle.
struct State {
  explicit State(void* handle) {
    const char* const stem = kRocblas.stem;
    static const auto get_stream = loaded_function<int(void*, void**)>(stem, "rocblas_get_stream");
    static const auto get_pointer_mode =
        loaded_function<int(void*, int*)>(stem, "rocblas_get_pointer_mode");
    // From ROCm 6.0 on.
    static const auto get_math_mode =
        loaded_function<int(void*, int*)>(stem, "rocblas_get_math_mode");
    static const auto is_size_query =
        loaded_function<bool(void*)>(stem, "rocblas_is_device_memory_size_query");
    if (get_stream == nullptr) throw Refusal("the program has not loaded rocBLAS");
    if (handle == nullptr) throw Refusal("the handle is null");
    int pointer_mode = 0, math_mode = 0;
    get_stream(handle, &stream), get_pointer_mode(handle, &pointer_mode);
    if (get_math_mode != nullptr) get_math_mode(handle, &math_mode);
    scalars_are_on_device = pointer_mode != 0, allows_xf32 = math_mode != 0;
    only_asks_for_sizes = is_size_query(handle);
  }

  std::complex<double> read(ck_jit_dtype type, bool is_complex, const void* scalar) const {
    const int64_t bytes = bytes_of(type);
    std::array<char, 16> copy{};
    if (scalars_are_on_device && scalar != nullptr) {
      copy_to_host(copy.data(), scalar, is_complex ? 2 * bytes : bytes, stream);
      scalar = copy.data();
    }
    const double real = read_scalar(type, scalar);
    return {real, is_complex ? read_scalar(type, static_cast<const char*>(scalar) + bytes) : 0};
  }

  void* stream = nullptr;
  bool scalars_are_on_device, allows_xf32, only_asks_for_sizes;
};

/// Of a complex number, that of its parts.
ck_jit_dtype dtype_of(int type) {
  switch (type) {
    case kF16: return CK_JIT_F16;
    case kBf16: return CK_JIT_BF16;
    case kI8: return CK_JIT_I8;
    case kI32: return CK_JIT_I32;
    case kF64:
    case kF64Complex: return CK_JIT_F64;
    default: return CK_JIT_F32;
  }
}

bool has_types_of_rocblas(const Gemm& x) {
  // Of A and B, of C and D, and of the sums.
  constexpr int kMixes[][3] = {{kF16, kF16, kF16},
                               {kF16, kF16, kF32},
                               {kF16, kF32, kF32},
                               {kBf16, kBf16, kF32},
                               {kBf16, kF32, kF32},
                               {kF32, kF32, kF32},
                               {kF64, kF64, kF64},
                               {kI8, kI32, kI32},
                               {kF32Complex, kF32Complex, kF32Complex},
                               {kF64Complex, kF64Complex, kF64Complex}};
  return std::any_of(std::begin(kMixes), std::end(kMixes), [&](const auto& mix) {
    return x.a.type == mix[0] && x.b.type == mix[0] && x.c.type == mix[1] && x.d.type == mix[1] &&
           x.compute_type == mix[2];
  });
}

Matrix matrix_of(const char* name, const Stored& x, int trans, int64_t rows, int64_t columns,
                 Batch batch) {
  if (trans < kAsItIs || trans > kConjugated) throw Refusal("a transpose is none of the three");
  if (batch.count < 0) throw Refusal("the batch count is negative");
  constexpr int64_t kMostSize = INT32_MAX, kMostStride = int64_t{1} << 40;
  const int64_t stride = batch.count > 1 ? x.stride : 0;
  if (std::max({rows, columns, batch.count}) > kMostSize || std::max(x.ld, stride) > kMostStride)
    throw Refusal("a size or stride is past ck_jit's limits");
  const Matrix matrix = {x.data, dtype_of(x.type), x.ld, stride, 0, trans != kAsItIs};
  matrix.check(name, rows, columns);
  return matrix;
}

/// Calls `run(members)` with the matrices as strided batches, for routines that take parts of them.
/// Arrays of pointers are read, and make one batch if they are evenly spaced.
template <class Run>
void as_strided(Batch batch, const std::vector<Matrix*>& matrices, int64_t element_bytes,
                void* stream, Run run) {
  if (!batch.by_pointers) return run(batch.count);
  std::vector<std::vector<const char*>> arrays;
  bool is_even = true;
  for (Matrix* x : matrices) {
    if (x->data == nullptr) throw Refusal("an array of pointers is null");
    std::vector<const char*>& own = arrays.emplace_back(batch.count);
    copy_to_host(static_cast<void*>(own.data()), x->data, own.size() * sizeof own[0], stream);
    const auto gap = [&](std::size_t i) {
      return reinterpret_cast<std::intptr_t>(own[i]) - reinterpret_cast<std::intptr_t>(own[i - 1]);
    };
    x->stride = batch.count > 1 ? gap(1) / element_bytes : 0;
    // Separate allocations may lie further apart than a stride reaches.
    is_even &= x->stride >= 0 && x->stride < (int64_t{1} << 39) / batch.count;
    for (std::size_t i = 1; i < own.size(); ++i) is_even &= gap(i) == x->stride * element_bytes;
  }
  const auto run_from = [&](int64_t member, int64_t members) {
    for (std::size_t i = 0; i < matrices.size(); ++i) {
      matrices[i]->data = arrays[i][member];
      if (members == 1) matrices[i]->stride = 0;
    }
    run(members);
  };
  if (is_even) return run_from(0, batch.count);
  run_from(0, 1);
  without_refusal([&] {
    for (int64_t member = 1; member < batch.count; ++member) run_from(member, 1);
  });
}

void multiply_complex(const Gemm& x, const State& state, const Product& real) {
  ComplexProduct p = {x.m,
                      x.n,
                      x.k,
                      0,
                      real.a,
                      real.b,
                      real.c,
                      real.d,
                      x.trans_a == kConjugated,
                      x.trans_b == kConjugated,
                      x.k == 0 ? 0.0 : state.read(real.d.type, true, x.alpha),
                      state.read(real.d.type, true, x.beta)};
  std::vector<Matrix*> used = {&p.d};
  if (p.beta != 0.0) used.push_back(&p.c);
  if (p.alpha != 0.0) used.insert(used.end(), {&p.a, &p.b});
  as_strided(x.batch, used, 2 * bytes_of(p.d.type), state.stream,
             [&](int64_t members) { p.batch = members, p.run(state.stream); });
}

}  // namespace

int serve(const Gemm& x) {
  const State state(x.handle);
  if (!has_types_of_rocblas(x)) throw Refusal("rocBLAS has no product of these types");
  if (x.algorithm < 0 || x.algorithm > 1 || (x.flags & kPackedI8) != 0)
    throw Refusal("the algorithm or a flag is unknown");
  Product p = {x.m,
               x.n,
               x.k,
               matrix_of("A", x.a, x.trans_a, x.m, x.k, x.batch),
               matrix_of("B", x.b, x.trans_b, x.k, x.n, x.batch),
               matrix_of("D", x.d, kAsItIs, x.m, x.n, x.batch)};
  p.c = matrix_of("C", x.c, kAsItIs, x.m, x.n, x.batch);
  if (state.only_asks_for_sizes) return kSizeUnchanged;
  if (x.m == 0 || x.n == 0 || x.batch.count == 0) return kSuccess;
  if (x.c.data == x.d.data && x.c.ld != x.d.ld) throw Refusal("C is D, but lies otherwise");
  if ((x.flags & kOnlyChecksSolution) != 0) return kSuccess;
  if (x.a.type == kF32Complex || x.a.type == kF64Complex) {
    multiply_complex(x, state, p);
    return kSuccess;
  }

  p.batch = x.batch.count, p.pointer_arrays = x.batch.by_pointers;
  if (state.allows_xf32 && x.a.type == kF32) p.math = CK_JIT_MATH_TF32;
  const ck_jit_dtype scalar = dtype_of(x.compute_type);
  // Only the scalars' values tell whether a null matrix is a fault.
  const std::initializer_list<const void*> pointers = {x.alpha, x.beta, x.a.data, x.b.data,
                                                       x.c.data};
  if (state.scalars_are_on_device && !p.pointer_arrays && x.k > 0 &&
      std::count(pointers.begin(), pointers.end(), nullptr) == 0) {
    p.scale_in_epilogue(scalar, {0, x.alpha}, {0, x.beta});
  } else {
    p.alpha = x.k == 0 ? 0 : state.read(scalar, false, x.alpha).real();
    p.beta = state.read(scalar, false, x.beta).real();
  }
  p.run(state.stream);
  return kSuccess;
}

int serve(const Trsm& x) {
  const State state(x.handle);
  if ((x.side != kLeft && x.side != kRight) || (x.fill != kUpper && x.fill != kLower) ||
      (x.diagonal != kNonUnit && x.diagonal != kUnit))
    throw Refusal("the side, the triangle or the diagonal is neither of the two");
  const int64_t size = x.side == kLeft ? x.m : x.n;
  Matrix t = matrix_of("A", x.a, x.trans, size, size, x.batch);
  Matrix b = matrix_of("B", x.b, kAsItIs, x.m, x.n, x.batch);
  if (state.only_asks_for_sizes) return kSizeUnchanged;
  if (x.m == 0 || x.n == 0 || x.batch.count == 0) return kSuccess;

  if (x.side == kRight) t = t.transposed(), b = b.transposed();
  TriangularSolve s = {size,
                       x.side == kLeft ? x.n : x.m,
                       0,
                       t,
                       b,
                       (x.fill == kLower) != t.row_major,
                       x.diagonal == kUnit,
                       state.read(b.type, false, x.alpha).real()};
  std::vector<Matrix*> used = {&s.x};
  if (s.alpha != 0) used.push_back(&s.t);
  as_strided(x.batch, used, bytes_of(b.type), state.stream,
             [&](int64_t members) { s.batch = members, s.run(state.stream); });
  return kSuccess;
}

}  // namespace ck_jit::blas::rocblas
