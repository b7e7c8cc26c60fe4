#include "codegen/gemm/family.hpp"

#include <xxhash.h>

#include <algorithm>
#include <array>
#include <set>
#include <utility>

#include "codegen/common/errors.hpp"
#include "codegen/gemm/arguments.hpp"
#include "codegen/gemm/bands.hpp"
#include "codegen/gemm/overlap.hpp"
#include "codegen/gemm/problem.hpp"
#include "codegen/gemm/tiled/menu.hpp"

namespace ck_jit::codegen {
namespace {

Sizes compiled_sizes(const GemmProblem& p) {
  const auto compiled = [](std::int64_t size, const SizeRange& range, bool counts_tokens) {
    const bool automatic = range.sizing == Sizing::automatic;
    return range.sizing == Sizing::dynamic || (automatic && counts_tokens) ? kDynamic : size;
  };
  const bool by_depth = p.groups.grouping == Grouping::depth;
  const bool by_columns = p.d.layout == Layout::col_major;
  return {compiled(p.m, p.m_range, !by_depth && !by_columns),
          compiled(p.n, p.n_range, !by_depth && by_columns), compiled(p.k, p.k_range, by_depth)};
}

Sizes range_ends(const GemmProblem& p, std::int64_t SizeRange::* end) {
  const auto pick = [&](std::int64_t size, const SizeRange& range) {
    return range.sizing == Sizing::dynamic ? range.*end : size;
  };
  return {pick(p.m, p.m_range), pick(p.n, p.n_range), pick(p.k, p.k_range)};
}

// D = A * B is stored column-major exactly as B' * A' is stored row-major.
void transpose(Signature& s) {
  std::swap(s.sizes.m, s.sizes.n);
  std::swap(s.a, s.b);
  std::swap(s.a_scale, s.b_scale);
  for (MatrixType* matrix : {&s.a, &s.b, &s.c, &s.d}) matrix->layout = flipped(matrix->layout);
  for (Scale* scale : {&s.a_scale, &s.b_scale}) scale->layout = flipped(scale->layout);
  for (ExpressionOperand& operand : s.epilogue.operands) {
    operand.layout = flipped(operand.layout);
    if (operand.indexing == Indexing::by_row) {
      operand.indexing = Indexing::by_column;
    } else if (operand.indexing == Indexing::by_column) {
      operand.indexing = Indexing::by_row;
    }
  }
}

bool operator==(const Scale& x, const Scale& y) {
  return x.scaling == y.scaling && x.size == y.size && x.dtype == y.dtype && x.layout == y.layout &&
         x.zero_points == y.zero_points;
}

bool same_type(const Matrix& x, const Matrix& y) {
  return x.dtype == y.dtype && x.layout == y.layout;
}

std::int64_t type_code(const Matrix& matrix) {
  return static_cast<std::int64_t>(matrix.dtype) * 4 + static_cast<std::int64_t>(matrix.layout);
}

}  // namespace

GemmFamily::GemmFamily(Target target, const GemmProblem& problem, Card card)
    : target_(std::move(target)), card_(card), spelling_(problem) {
  const GemmProblem p = resolve(problem);
  const auto type_of = [](const Matrix& matrix) { return MatrixType{matrix.dtype, matrix.layout}; };
  signature_ = {compiled_sizes(p), type_of(p.a), type_of(p.b), type_of(p.c),  type_of(p.d), p.math,
                p.a_scale,         p.b_scale,    p.groups,     epilogue_of(p)};
  if (p.groups.grouping == Grouping::depth)
    signature_.groups = {}, signature_.depth_groups = p.groups.count;
  signature_.wide_sums = signature_.may_wrap(signature_.sizes.k);
  written_ = signature_;
  transposed_ = p.d.layout == Layout::col_major && !signature_.epilogue.gated &&
                p.groups.grouping != Grouping::rows && !has_narrower_weights(p.a.dtype, p.b.dtype);
  if (transposed_) transpose(signature_);
}

std::uint64_t GemmFamily::hash(const GemmProblem& p) {
  const Sizes sizes = compiled_sizes(p);
  const std::array<std::int64_t, 8> words = {
      sizes.m,        sizes.n,        sizes.k,        type_code(p.a),
      type_code(p.b), type_code(p.d), p.groups.count, static_cast<int>(p.b_scale.scaling)};
  const std::uint64_t hash = XXH3_64bits(words.data(), sizeof(words));
  return p.epilogue.empty() ? hash : hash ^ XXH3_64bits(p.epilogue.data(), p.epilogue.size());
}

bool GemmFamily::contains(const GemmProblem& p) const {
  const GemmProblem& own = spelling_;
  const Sizes sizes = compiled_sizes(p);
  const auto same_operand = [](const OperandType& x, const OperandType& y) {
    return x.name == y.name && x.dtype == y.dtype && x.layout == y.layout;
  };
  return sizes.m == written_.sizes.m && sizes.n == written_.sizes.n &&
         sizes.k == written_.sizes.k && same_type(p.a, own.a) && same_type(p.b, own.b) &&
         same_type(p.c, own.c) && same_type(p.d, own.d) && p.math == own.math &&
         p.a_scale == own.a_scale && p.b_scale == own.b_scale &&
         p.groups.grouping == own.groups.grouping && p.groups.count == own.groups.count &&
         p.epilogue == own.epilogue &&
         std::equal(p.operand_types.begin(), p.operand_types.end(), own.operand_types.begin(),
                    own.operand_types.end(), same_operand);
}

bool GemmFamily::bind(const GemmProblem& problem, const ck_jit_gemm_args& args,
                      GemmParams& call) const {
  if (!bind_arguments(written_, problem, args, call)) return false;
  call.chiplets = card_.chiplets;
  if (transposed_) {
    std::swap(call.m, call.n);
    std::swap(call.a, call.b);
    std::swap(call.a_scale, call.b_scale);
  }
  return true;
}

int GemmFamily::bucket_of(const GemmParams& call) const {
  // Not call.k, which an alpha of 0 sets to 0: that must not ask for a kernel out of the range.
  return bucket_at(signature_.sizes, {call.m, call.n, call.declared_k});
}

int GemmFamily::planned_bucket(const GemmProblem& problem, const GemmParams& call) const {
  const Sizes low = oriented(range_ends(problem, &SizeRange::min));
  const Sizes high = oriented(range_ends(problem, &SizeRange::max));
  return bucket_at(signature_.sizes,
                   {std::clamp<std::int64_t>(call.m, low.m, high.m),
                    std::clamp<std::int64_t>(call.n, low.n, high.n), call.declared_k});
}

std::pair<int, int> GemmFamily::corner_buckets(const GemmProblem& problem) const {
  return {bucket_at(signature_.sizes, oriented(range_ends(problem, &SizeRange::min))),
          bucket_at(signature_.sizes, oriented(range_ends(problem, &SizeRange::max)))};
}

void GemmFamily::check_overlap(const GemmParams& call) const {
  codegen::check_overlap(signature_, call, transposed_);
}

Sizes GemmFamily::oriented(Sizes sizes) const {
  if (transposed_) std::swap(sizes.m, sizes.n);
  return sizes;
}

int GemmFamily::bucket_count() const { return codegen::bucket_count(signature_.sizes); }

std::vector<int> GemmFamily::buckets(const GemmProblem& problem) const {
  const Sizes low = oriented(range_ends(problem, &SizeRange::min));
  const Sizes high = oriented(range_ends(problem, &SizeRange::max));
  std::vector<int> buckets;
  for (int bucket = 0; bucket < bucket_count(); ++bucket) {
    if (bucket_meets(signature_.sizes, bucket, low, high)) buckets.push_back(bucket);
  }
  return buckets;
}

Sizes GemmFamily::largest_sizes(const GemmProblem& problem, int bucket) const {
  return largest_in(signature_.sizes, bucket, oriented(range_ends(problem, &SizeRange::max)));
}

std::string GemmFamily::bucket_name(int bucket) const {
  const Sizes sizes = band_ends(signature_.sizes, bucket);
  return fmt::format("gemm_{}_at_{}x{}x{}", to_text(signature_), sizes.m, sizes.n, sizes.k);
}

std::shared_ptr<const Shortlist> GemmFamily::shortlist() const {
  std::shared_ptr<const Shortlist> list = std::atomic_load(&shortlist_);
  if (!list) {
    list = std::make_shared<Shortlist>(target_, signature_);
    std::atomic_store(&shortlist_, list);
  }
  return list;
}

std::vector<GemmKernel> GemmFamily::ranked(const std::vector<Tile>& tiles, const Sizes& sizes,
                                           std::int64_t members) const {
  GemmKernel kernel{target_, signature_, {}};
  std::vector<std::pair<double, std::size_t>> times;
  for (const Tile& tile : tiles) {
    kernel.tile = tile;
    times.emplace_back(kernel.seconds(sizes, members, card_.compute_units), times.size());
  }
  std::sort(times.begin(), times.end());
  std::vector<GemmKernel> kernels;
  kernels.reserve(times.size());
  for (const auto& time : times) kernels.push_back({target_, signature_, tiles[time.second]});
  return kernels;
}

std::vector<GemmKernel> GemmFamily::kernels(int bucket) const {
  return ranked(shortlist()->of_bucket(bucket), band_ends(signature_.sizes, bucket), 1);
}

GemmKernel GemmFamily::usual_kernel(const GemmProblem& problem) const {
  const Sizes sizes = oriented({problem.m, problem.n, problem.k});
  // In the order in which a launch meets them, so that ties fall alike.
  std::vector<Tile> tiles;
  for (const GemmKernel& kernel : kernels(bucket_at(signature_.sizes, sizes)))
    tiles.push_back(kernel.tile);
  return ranked(tiles, sizes, problem.batch * problem.outer_batch).front();
}

std::vector<GemmKernel> GemmFamily::for_every_card(const GemmProblem& problem) const {
  const std::shared_ptr<const Shortlist> list = shortlist();
  std::vector<GemmKernel> kernels = {usual_kernel(problem)};
  std::set<std::string> seen = {to_text(kernels.front().tile)};
  for (const int bucket : buckets(problem)) {
    if (kernels.size() == list->size()) break;
    for (const Tile& tile : list->of_bucket(bucket)) {
      if (seen.insert(to_text(tile)).second) kernels.push_back({target_, signature_, tile});
    }
  }
  return kernels;
}

std::vector<GemmKernel> GemmFamily::candidates(int bucket) const {
  std::vector<GemmKernel> kernels = {kernel(bucket)};
  const std::string first = to_text(kernels.front().tile);
  for (GemmKernel& other :
       ranked(all_tiles(target_, signature_), band_ends(signature_.sizes, bucket), 1)) {
    if (to_text(other.tile) != first) kernels.push_back(std::move(other));
  }
  return kernels;
}

GemmKernel GemmFamily::generic_kernel() const {
  Signature signature = signature_;
  signature.wide_sums |= signature.sizes.k == kDynamic && signature.may_wrap(max_size);
  signature.sizes = {kDynamic, kDynamic, kDynamic};
  return {target_, signature, generic_tile(target_, signature)};
}

std::vector<GemmKernel> list_kernels(const Target& target, const GemmProblem& problem) {
  const GemmFamily family(target, problem);
  std::vector<GemmKernel> kernels = family.for_every_card(problem);
  kernels.push_back(family.generic_kernel());
  return kernels;
}

}  // namespace ck_jit::codegen
