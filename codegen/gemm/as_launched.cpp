#include "codegen/gemm/as_launched.hpp"

#include <xxhash.h>

#include <array>

#include "codegen/gemm/problem.hpp"

namespace ck_jit::codegen {

GemmProblem as_launched(const GemmProblem& problem, const ck_jit_gemm_args& args) {
  const auto take = [](std::int64_t& field, std::int64_t own) {
    if (own != unset) field = own;
  };
  const auto place = [&](Matrix& matrix, std::int64_t ld, std::int64_t stride,
                         std::int64_t outer_stride) {
    take(matrix.ld, ld == 0 ? unset : ld);
    take(matrix.stride, stride);
    take(matrix.outer_stride, outer_stride);
  };
  GemmProblem p = problem;
  take(p.m, args.m), take(p.n, args.n), take(p.k, args.k);
  take(p.batch, args.batch), take(p.outer_batch, args.outer_batch);
  place(p.a, args.lda, args.stride_a, args.outer_stride_a);
  place(p.b, args.ldb, args.stride_b, args.outer_stride_b);
  place(p.c, args.ldc, args.stride_c, args.outer_stride_c);
  place(p.d, args.ldd, args.stride_d, args.outer_stride_d);
  return resolve(p);
}

std::uint64_t launch_hash(const void* family, const GemmProblem& problem,
                          const ck_jit_gemm_args& args) {
  std::array<std::int64_t, 10> words = {reinterpret_cast<std::intptr_t>(family)};
  std::size_t count = 1;
  const auto add = [&](const SizeRange& range, std::int64_t usual, std::int64_t own) {
    const std::int64_t size = own == unset ? usual : own;
    const bool is_range = range.sizing == Sizing::dynamic;
    words.at(count++) = static_cast<int>(range.sizing);
    words.at(count++) = is_range ? range.min : size;
    words.at(count++) = is_range ? range.max : size;
  };
  add(problem.m_range, problem.m, args.m);
  add(problem.n_range, problem.n, args.n);
  add(problem.k_range, problem.k, args.k);
  return XXH3_64bits(words.data(), sizeof words);
}

}  // namespace ck_jit::codegen
