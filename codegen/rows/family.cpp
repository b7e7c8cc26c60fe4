#include "codegen/rows/family.hpp"

#include <algorithm>
#include <set>
#include <utility>

#include "codegen/rows/arguments.hpp"
#include "codegen/rows/kernel.hpp"
#include "codegen/rows/menu.hpp"

namespace ck_jit::codegen::rows {
namespace {

using std::int64_t;

bool has_range(const ck_jit_rows_problem& p) { return p.n_range.sizing == CK_JIT_SIZE_DYNAMIC; }

class RowFamily : public Family {
 public:
  RowFamily(std::shared_ptr<const RowProblem> problem, Target target, Card card)
      : problem_(std::move(problem)),
        target_(std::move(target)),
        card_(card),
        signature_(signature_of(problem_->description())),
        tensors_(tensors_of(signature_)) {}

  bool contains(const Problem& problem) const override {
    return problem_->shares_kernels_with(static_cast<const RowProblem&>(problem));
  }

  bool bind(const Problem& problem, const void* args, Call& call) const override {
    const auto& launch = *static_cast<const ck_jit_rows_args*>(args);
    auto& bound = call.make<Bound>();
    const bool has_work =
        bind_arguments(signature_, tensors_, description_of(problem), launch, bound);
    call.bucket = is_dynamic() ? bucket_of(bound.params.n) : 0;
    call.card = card_;
    call.workspace = launch.workspace, call.workspace_size = launch.workspace_size;
    return has_work;
  }

  void check_overlap(const Call& call) const override {
    rows::check_overlap(signature_, tensors_, call.params<Bound>().params);
  }

  // Only a group norm can have a dynamic n and no range, and each of its kernels takes any n.
  int planned_bucket(const Problem& problem, const Call& call) const override {
    const ck_jit_rows_problem& p = description_of(problem);
    return is_dynamic() && !has_range(p) ? bucket_of(p.n) : call.bucket;
  }

  int bucket_count() const override { return is_dynamic() ? kBuckets : 1; }

  std::vector<int> buckets(const Problem& problem) const override {
    if (!is_dynamic()) return {0};
    const ck_jit_rows_problem& p = description_of(problem);
    const SizeRange range = has_range(p) ? range_of(p.n_range) : dynamic(p.n, p.n);
    std::vector<int> list;
    for (int i = bucket_of(range.min); i <= bucket_of(range.max); ++i) list.push_back(i);
    return list;
  }

  std::string bucket_name(int bucket) const override {
    return is_dynamic() ? fmt::format("{}_to{}", signature_.name(), longest_of(bucket))
                        : signature_.name();
  }

  ProblemPtr sample(const Problem& problem, int bucket) const override {
    const ck_jit_rows_problem& p = description_of(problem);
    const SizeRange range = range_of(p.n_range);
    const bool is_usual = !is_dynamic() || bucket_of(p.n) == bucket;
    const int64_t n = is_usual ? p.n : std::clamp(int64_t{8} << bucket, range.min, range.max);
    return static_cast<const RowProblem&>(problem).with_sizes(p.m, n);
  }

  std::size_t workspace_bound(const Problem& problem, int bucket,
                              const Kernel& kernel) const override {
    const ck_jit_rows_problem& p = description_of(problem);
    const int64_t m = p.m_range.sizing == CK_JIT_SIZE_DYNAMIC ? p.m_range.max : max_size;
    const int64_t n = has_range(p)   ? std::min(longest(bucket), p.n_range.max)
                      : is_dynamic() ? max_size
                                     : p.n;
    return static_cast<const RowKernel&>(kernel).workspace_bound(m, n, card_);
  }

  // The usual kernel, and those for the launches that it does not fit.
  Kernels kernels(int bucket) const override {
    std::vector<Blueprint> list = {usual_menu(bucket).front()};
    const auto add = [&](Packets kind) {
      const std::vector<Blueprint> found = menu(signature_, longest(bucket), kind);
      if (!found.empty()) list.push_back(found.front());
    };
    if (list.back().needs_whole_packets) add(Packets::ragged);
    if (list.back().needs_whole_packets || (target_.is_nvidia() && list.back().width > 1)) {
      add(Packets::single);
    }
    return kernels_of(list);
  }

  Kernels candidates(int bucket) const override { return kernels_of(usual_menu(bucket)); }

  KernelPtr generic() const override {
    Signature open = signature_;
    open.n = kDynamic;
    return kernel_of(open, menu(open, max_size, Packets::single).front());
  }

  Kernels for_every_card(const Problem& problem) const override {
    Kernels all;
    std::set<std::string> names = {generic()->name()};
    for (const int bucket : buckets(problem)) {
      for (const KernelPtr& kernel : kernels(bucket)) {
        if (names.insert(kernel->name()).second) all.push_back(kernel);
      }
    }
    return all;
  }

 private:
  bool is_dynamic() const { return signature_.n == kDynamic; }
  int64_t longest(int bucket) const { return is_dynamic() ? longest_of(bucket) : signature_.n; }

  std::vector<Blueprint> menu(const Signature& signature, int64_t longest, Packets kind) const {
    return signature.traits->menu(signature, target_, std::max<int64_t>(longest, 1), kind);
  }

  // Packets of 8 bytes still keep memory busy.
  std::vector<Blueprint> usual_menu(int bucket) const {
    std::vector<Blueprint> whole = menu(signature_, longest(bucket), Packets::whole);
    if (bytes_of(signature_.input(), whole.front().width) >= 8) return whole;
    std::vector<Blueprint> ragged = menu(signature_, longest(bucket), Packets::ragged);
    return ragged.empty() ? whole : ragged;
  }

  Kernels kernels_of(const std::vector<Blueprint>& blueprints) const {
    Kernels list;
    for (const Blueprint& blueprint : blueprints) list.push_back(kernel_of(signature_, blueprint));
    return list;
  }

  KernelPtr kernel_of(const Signature& signature, const Blueprint& blueprint) const {
    return std::make_shared<RowKernel>(signature, blueprint, target_);
  }

  std::shared_ptr<const RowProblem> problem_;
  Target target_;
  Card card_;
  Signature signature_;
  std::vector<TensorSpec> tensors_;
};

}  // namespace

FamilyPtr make_family(std::shared_ptr<const RowProblem> problem, const Target& target, Card card) {
  return std::make_shared<RowFamily>(std::move(problem), target, card);
}

}  // namespace ck_jit::codegen::rows
