#include "src/gemm/as_launched.hpp"

#include <array>

#include "codegen/problem.hpp"
#include "src/system/digest.hpp"

namespace ck_jit::runtime {
namespace {

/// Calls `visit(field, value)` for each field of a problem that a launch may override.
template <class Problem, class Visit>
void for_each_shape_field(Problem& p, const ck_jit_gemm_args& x, Visit visit) {
  const auto take = [&](auto& field, std::int64_t own) {
    visit(field, own == unset ? field : own);
  };
  const auto place = [&](auto& matrix, std::int64_t ld, std::int64_t stride,
                         std::int64_t outer_stride) {
    take(matrix.ld, ld == 0 ? unset : ld);
    take(matrix.stride, stride);
    take(matrix.outer_stride, outer_stride);
  };
  take(p.m, x.m), take(p.n, x.n), take(p.k, x.k);
  take(p.batch, x.batch), take(p.outer_batch, x.outer_batch);
  place(p.a, x.lda, x.stride_a, x.outer_stride_a);
  place(p.b, x.ldb, x.stride_b, x.outer_stride_b);
  place(p.c, x.ldc, x.stride_c, x.outer_stride_c);
  place(p.d, x.ldd, x.stride_d, x.outer_stride_d);
}

}  // namespace

GemmProblem as_launched(const GemmProblem& problem, const ck_jit_gemm_args& args) {
  GemmProblem launched = problem;
  for_each_shape_field(launched, args,
                       [](std::int64_t& field, std::int64_t value) { field = value; });
  return codegen::resolve(launched);
}

std::uint64_t launch_hash(const void* family, const GemmProblem& problem,
                          const ck_jit_gemm_args& args) {
  std::array<std::int64_t, 28> words = {reinterpret_cast<std::intptr_t>(family),
                                        problem.pointer_arrays ? 1 : 0};
  std::size_t count = 2;
  const auto add = [&](std::int64_t word) { words.at(count++) = word; };
  for_each_shape_field(problem, args,
                       [&](std::int64_t /*field*/, std::int64_t value) { add(value); });
  for (const SizeRange& range : {problem.m_range, problem.n_range, problem.k_range}) {
    add(static_cast<int>(range.sizing)), add(range.min), add(range.max);
  }
  return hash_of({reinterpret_cast<const char*>(words.data()), sizeof words});
}

}  // namespace ck_jit::runtime
