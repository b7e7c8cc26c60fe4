// A layer's operands, and the bounds of its result. What the kernels round to the activations' type
// is rounded here too, so most of it is known exactly.
#include <algorithm>
#include <cmath>
#include <map>
#include <numeric>
#include <random>
#include <set>

#include "codegen/common/dtype.hpp"
#include "codegen/gemm/problem.hpp"
#include "codegen/moe/layer.hpp"
#include "src/ops/gemm/operands.hpp"
#include "src/ops/moe/reference.hpp"

namespace ck_jit::check {
namespace {

using codegen::moe::Layer;
using std::int32_t;
using std::int64_t;
using Intervals = std::vector<Interval>;
using Random = std::mt19937_64;

double radius(Interval x) { return (x.high - x.low) / 2; }
double centre(Interval x) { return (x.high + x.low) / 2; }

std::function<double()> normal(Random& random, double mean, double deviation) {
  return [&random, bell = std::normal_distribution(mean, deviation)]() mutable {
    return bell(random);
  };
}

// An uneven routing favours the low experts about fourfold.
std::vector<int32_t> draw_ids(const MoeTrialOptions& options, int64_t topk, int64_t known,
                              Random& random) {
  std::vector<int32_t> ids;
  std::uniform_real_distribution<double> unit;
  for (int64_t pair = 0; pair < options.m * topk; ++pair) {
    const double x = unit(random);
    auto id = static_cast<int32_t>((0.4 + 0.6 * x) * x * static_cast<double>(known));
    if (options.routing == MoeTrialOptions::one_expert) id = static_cast<int32_t>(known - 1);
    if (options.routing == MoeTrialOptions::hostile && random() % 4 == 0)
      id = std::array{-1, static_cast<int32_t>(known), INT32_MAX, INT32_MIN}.at(random() % 4);
    while (options.routing == MoeTrialOptions::uneven && topk <= known &&
           std::find(ids.end() - pair % topk, ids.end(), id) != ids.end()) {
      id = static_cast<int32_t>((id + 1) % known);
    }
    ids.push_back(id);
  }
  return ids;
}

/// One of the two products, whose weights and scales are drawn as a GEMM's.
struct Weights {
  Weights(const codegen::moe::Description& p, const GemmProblem& product, std::uint64_t seed,
          Random& random)
      : gemm(product, options_of(seed)) {
    const int64_t outputs = gemm.b.geometry().columns;
    if (p.bias != 0) {
      bias = Tensor("bias", static_cast<DType>(p.bias),
                    Geometry::matrix(p.experts, outputs, outputs), normal(random, 0, 0.5));
    }
    if (p.has_factors != 0)
      factor =
          Tensor("factor", DType::f32, Geometry::matrix(p.experts, 1, 1), normal(random, 1, 0.25));
  }

  static GemmTrialOptions options_of(std::uint64_t seed) {
    GemmTrialOptions options;
    options.seed = seed;
    return options;
  }

  ck_jit_moe_weights upload(DeviceCopy& copy) const {
    return {copy.upload(gemm.b), copy.upload(gemm.b_scale), copy.upload(gemm.b_zero),
            copy.upload(bias), static_cast<const float*>(copy.upload(factor))};
  }

  Interval output(int64_t expert, int64_t column, const Intervals& inputs,
                  const Leeway& leeway) const {
    std::vector<double> weights(inputs.size()), centres(inputs.size());
    gemm.load_column({0, 0, expert}, column, weights);
    double spread = 0;
    for (std::size_t i = 0; i < inputs.size(); ++i) {
      centres[i] = centre(inputs[i]), spread += std::abs(weights[i]) * radius(inputs[i]);
    }
    const Interval sum = gemm.dot(centres, weights, {leeway.slack});
    const double times = factor.bytes() == 0 ? 1 : factor.at({}, expert, 0);
    const double plus = bias.bytes() == 0 ? 0 : bias.at({}, expert, column),
                 value = centre(sum) * times;
    return Interval::around(value + plus,
                            std::abs(times) * (radius(sum) + spread) +
                                2 * unit_roundoff(DType::f32) * (std::abs(value) + std::abs(plus)));
  }

  GemmOperands gemm;
  Tensor bias, factor;
};

class LayerOperands final : public Operands {
 public:
  LayerOperands(const codegen::Problem& problem, const MoeTrialOptions& options)
      : problem_(problem.clone()),
        p_(codegen::moe::description_of(*problem_)),
        layer_(p_),
        options_(options),
        random_(options.seed),
        w1_(p_, layer_.products[0], options.seed, random_),
        w2_(p_, layer_.products[1], options.seed + 1, random_),
        ids_(draw_ids(options, p_.topk, p_.global_experts > 0 ? p_.global_experts : p_.experts,
                      random_)),
        map_(p_.global_experts, -1) {
    const Geometry tokens =
        Geometry::matrix(options.m, p_.hidden, p_.hidden + options.padding, options.offset);
    x_ = Tensor("x", type(), tokens, normal(random_, 0, 1));
    out_ = Tensor("out", type(), tokens);
    weights_ = Tensor("topk_weights", DType::f32, Geometry::matrix(options.m, p_.topk, p_.topk),
                      normal(random_, 0.5, 0.25));
    std::iota(map_.begin(), map_.begin() + std::min(p_.experts, p_.global_experts), 0);
    std::shuffle(map_.begin(), map_.end(), random_);
  }

  const void* upload(DeviceCopy& copy) const override {
    auto& args = copy.keep(ck_jit_moe_args CK_JIT_MOE_ARGS_INIT);
    args.x = copy.upload(x_), args.out = copy.upload(out_);
    args.topk_ids = copy.upload(ids_),
    args.topk_weights = static_cast<float*>(copy.upload(weights_));
    args.w1 = w1_.upload(copy), args.w2 = w2_.upload(copy);
    if (!map_.empty()) args.expert_map = copy.upload(map_);
    args.m = options_.m, args.ldx = args.ld_out = x_.geometry().ld;
    return &args;
  }

  std::vector<Output> outputs() const override {
    return {{&out_, 4 * p_.topk * p_.inter, 8 * p_.topk * p_.inter * p_.hidden}};
  }

  void bound(const Sample& sample, const Expect& expect) const override {
    for (const int64_t token : sample.rows) {
      std::vector<double> sums(sample.columns.size()), errors(sums.size());
      for (int64_t choice = 0; choice < p_.topk; ++choice) {
        const int64_t expert = expert_of(ids_[token * p_.topk + choice]);
        if (expert < 0) continue;
        const Intervals activations = activations_of(token, expert, sample.leeway);
        const double weight = weights_.at({}, token, choice);
        for (std::size_t i = 0; i < sums.size(); ++i) {
          const Interval y =
              rounded(w2_.output(expert, sample.columns[i], activations, sample.leeway));
          sums[i] += weight * centre(y);
          errors[i] +=
              std::abs(weight) * radius(y) + 2 * unit_roundoff(DType::f32) * std::abs(sums[i]);
        }
      }
      for (std::size_t i = 0; i < sums.size(); ++i) {
        const bool is_known = std::isfinite(sums[i] + errors[i]);
        expect(token, sample.columns[i],
               is_known ? Interval::around(sums[i], errors[i]) : Interval{-HUGE_VAL, HUGE_VAL});
      }
    }
  }

  std::vector<int64_t> sizes() const override { return {options_.m, p_.hidden, p_.inter}; }

  std::string remark() const override {
    return fmt::format("{} experts chosen, pointer offset {}", experts_chosen(), options_.offset);
  }

  // These two count only the experts that were chosen.
  codegen::Work work(const codegen::Problem& /*problem*/) const override {
    codegen::moe::Description chosen = p_;
    chosen.m = options_.m;
    const double flop = codegen::moe::MoeProblem(chosen).work().flop;
    chosen.experts = std::max<int64_t>(experts_chosen(), 1), chosen.global_experts = 0;
    return {flop, codegen::moe::MoeProblem(chosen).work().bytes};
  }

  double share_touched() const override {
    return static_cast<double>(std::max<int64_t>(experts_chosen(), 1)) /
           static_cast<double>(p_.experts);
  }

 private:
  DType type() const { return static_cast<DType>(p_.dtype); }
  Interval rounded(Interval x) const {
    return {codegen::round_to(type(), x.low), codegen::round_to(type(), x.high)};
  }

  /// -1 for none.
  int64_t expert_of(int64_t id) const {
    if (id < 0 || id >= (map_.empty() ? p_.experts : p_.global_experts)) return -1;
    return map_.empty() ? id : map_[id];
  }

  int64_t experts_chosen() const {
    std::set<int64_t> chosen = {-1};
    for (const int32_t id : ids_) chosen.insert(expert_of(id));
    return static_cast<int64_t>(chosen.size()) - 1;
  }

  Intervals activations_of(int64_t token, int64_t expert, const Leeway& leeway) const {
    Intervals x(p_.hidden), activations(p_.inter), nodes;
    for (int64_t i = 0; i < p_.hidden; ++i) x[i] = Interval::around(x_.at({}, token, i), 0);
    for (int64_t i = 0; i < p_.inter; ++i) {
      Leaves leaves;
      leaves.sum = w1_.output(expert, p_.interleaved != 0 ? 2 * i : i, x, leeway);
      if (layer_.activation.gated)
        leaves.up = w1_.output(expert, p_.interleaved != 0 ? 2 * i + 1 : p_.inter + i, x, leeway);
      evaluate(layer_.activation, leaves, DType::f32, nodes);
      activations[i] = rounded(nodes.empty() ? leaves.sum : nodes.back());
    }
    return activations;
  }

  codegen::ProblemPtr problem_;
  const codegen::moe::Description& p_;
  Layer layer_;
  MoeTrialOptions options_;
  Random random_;
  Weights w1_, w2_;
  std::vector<int32_t> ids_, map_;
  Tensor x_, weights_, out_;
};

}  // namespace

OperandsPtr layer_operands(const codegen::Problem& problem, const MoeTrialOptions& options) {
  return std::make_shared<LayerOperands>(problem, options);
}

}  // namespace ck_jit::check
