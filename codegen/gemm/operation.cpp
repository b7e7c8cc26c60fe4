#include "codegen/gemm/operation.hpp"

#include <xxhash.h>

#include <algorithm>
#include <array>

#include "codegen/common/dtype.hpp"
#include "codegen/gemm/epilogue.hpp"
#include "codegen/gemm/family.hpp"
#include "codegen/gemm/problem.hpp"
#include "codegen/gemm/problem_text.hpp"

namespace ck_jit::codegen {
namespace {

using std::int64_t;

struct Holder {
  GemmProblem held;
};

class OwnedGemm final : Holder, public Gemm {
 public:
  explicit OwnedGemm(GemmProblem problem) : Holder{std::move(problem)}, Gemm(held) {}
};

/// Calls `visit(size, range)` for m, n and k.
template <class P, class Visit>
void for_each_size(P& p, Visit visit) {
  visit(p.m, p.m_range), visit(p.n, p.n_range), visit(p.k, p.k_range);
}

LaunchStruct launch_struct() {
#define CK_JIT_MEMBER(kind, name) {#name, Argument::kind, offsetof(ck_jit_gemm_args, name)}
#define CK_JIT_MATRIX(x)                                                                        \
  CK_JIT_MEMBER(pointer, x), CK_JIT_MEMBER(integer, ld##x), CK_JIT_MEMBER(integer, stride_##x), \
      CK_JIT_MEMBER(integer, outer_stride_##x)
  return LaunchStruct::of<ck_jit_gemm_args>(
      CK_JIT_GEMM_ARGS_INIT,
      {CK_JIT_MATRIX(a), CK_JIT_MATRIX(b), CK_JIT_MATRIX(d), CK_JIT_MATRIX(c),
       CK_JIT_MEMBER(real, alpha), CK_JIT_MEMBER(real, beta), CK_JIT_MEMBER(integer, m),
       CK_JIT_MEMBER(integer, n), CK_JIT_MEMBER(integer, k), CK_JIT_MEMBER(integer, batch),
       CK_JIT_MEMBER(integer, outer_batch), CK_JIT_MEMBER(pointer, a_scale),
       CK_JIT_MEMBER(pointer, b_scale), CK_JIT_MEMBER(pointer, b_zero),
       CK_JIT_MEMBER(integer, a_scale_count), CK_JIT_MEMBER(integer, b_scale_count),
       CK_JIT_MEMBER(pointer, group_offsets)});
#undef CK_JIT_MATRIX
#undef CK_JIT_MEMBER
}

}  // namespace

const Operation& gemm_operation() {
  static const auto* operation =  // outlives threads at exit
      new Operation{"gemm",
                    generator_digest("gemm"),
                    gemm_fields(),
                    launch_struct(),
                    [](const Fields& fields) { return make_gemm(from_fields(fields)); },
                    /*is_default=*/true,
                    &epilogue_vocabulary()};
  return *operation;
}

ProblemPtr make_gemm(GemmProblem problem) {
  return std::make_shared<OwnedGemm>(std::move(problem));
}

const GemmProblem* as_gemm(const Problem& problem) {
  if (&problem.operation() != &gemm_operation()) return nullptr;
  return &static_cast<const Gemm&>(problem).get();
}

std::uint64_t Gemm::family_hash() const { return GemmFamily::hash(problem_); }

std::uint64_t Gemm::launch_hash(const void* args) const {
  const auto& x = *static_cast<const ck_jit_gemm_args*>(args);
  const std::array<int64_t, 3> own = {x.m, x.n, x.k};
  std::array<int64_t, 9> words = {};
  std::size_t i = 0;
  for_each_size(problem_, [&](int64_t usual, const SizeRange& range) {
    const int64_t size = own.at(i / 3) == unset ? usual : own.at(i / 3);
    const bool is_range = range.sizing == Sizing::dynamic;
    words.at(i++) = static_cast<int>(range.sizing);
    words.at(i++) = is_range ? range.min : size;
    words.at(i++) = is_range ? range.max : size;
  });
  return XXH3_64bits(words.data(), sizeof words);
}

Fields Gemm::fields() const { return to_fields(resolve(problem_)); }

Work Gemm::work() const {
  const GemmProblem p = resolve(problem_);
  const auto real = [](int64_t value) { return static_cast<double>(value); };
  const double columns = real(p.n) * (epilogue_of(p).gated ? 2 : 1);
  const auto bytes = [&](const Matrix& x, double elements) {
    return elements * bits_of(x.dtype) / 8 * real(x.stride == 0 ? 1 : p.batch) *
           real(x.outer_stride == 0 ? 1 : p.outer_batch);
  };
  const bool by_depth = p.groups.grouping == Grouping::depth;
  const double groups =
      by_depth ? 1 : real(std::clamp<int64_t>(p.groups.count, 1, std::max<int64_t>(p.m, 1)));
  return {2 * real(p.m) * columns * real(p.k) * real(p.batch * p.outer_batch),
          bytes(p.a, real(p.m * p.k)) + bytes(p.b, real(p.k) * columns * groups) +
              bytes(p.d, real(p.m * p.n) * real(by_depth ? p.groups.count : 1))};
}

ProblemPtr Gemm::clone() const { return make_gemm(problem_); }

ProblemPtr Gemm::as_launched(const void* args) const {
  const auto& x = *static_cast<const ck_jit_gemm_args*>(args);
  const auto take = [](int64_t& field, int64_t own) {
    if (own != unset) field = own;
  };
  const auto place = [&](Matrix& matrix, int64_t ld, int64_t stride, int64_t outer_stride) {
    take(matrix.ld, ld == 0 ? unset : ld);
    take(matrix.stride, stride);
    take(matrix.outer_stride, outer_stride);
  };
  GemmProblem p = problem_;
  take(p.m, x.m), take(p.n, x.n), take(p.k, x.k);
  take(p.batch, x.batch), take(p.outer_batch, x.outer_batch);
  place(p.a, x.lda, x.stride_a, x.outer_stride_a);
  place(p.b, x.ldb, x.stride_b, x.outer_stride_b);
  place(p.c, x.ldc, x.stride_c, x.outer_stride_c);
  place(p.d, x.ldd, x.stride_d, x.outer_stride_d);
  return make_gemm(std::move(p));
}

ProblemPtr Gemm::at_largest() const {
  GemmProblem p = problem_;
  for_each_size(p, [](int64_t& size, const SizeRange& range) {
    if (range.sizing == Sizing::dynamic && range.max < max_size) size = range.max;
  });
  return make_gemm(std::move(p));
}

ProblemPtr Gemm::with_dynamic_sizes() const {
  resolve(problem_);
  GemmProblem p = problem_;
  const int64_t* outer = p.d.layout == Layout::col_major ? &p.n : &p.m;
  for_each_size(p, [&](const int64_t& size, SizeRange& range) {
    if (range.sizing == Sizing::dynamic) return;
    range = range.sizing == Sizing::automatic && &size == outer ? dynamic() : dynamic(size, size);
  });
  return make_gemm(std::move(p));
}

std::string Gemm::kernel_set() const {
  const GemmFamily family(parse_target("gfx942"), problem_);  // any target has the same buckets
  const auto [first, last] = family.corner_buckets(problem_);
  return fmt::format("{} to {}", family.bucket_name(first), last);
}

}  // namespace ck_jit::codegen
