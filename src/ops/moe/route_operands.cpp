// The routing's operands, and its choice in float64.
#include <algorithm>
#include <cmath>
#include <numeric>
#include <random>

#include "codegen/moe/problem.hpp"
#include "src/ops/moe/reference.hpp"

namespace ck_jit::check {
namespace {

using std::int64_t;
using Numbers = std::vector<double>;

constexpr double kScale = 2.5, kScoreError = 1e-5;

/// Places by falling value, and of equals the first first.
std::vector<int64_t> ranking(const Numbers& values) {
  std::vector<int64_t> places(values.size());
  std::iota(places.begin(), places.end(), 0);
  std::sort(places.begin(), places.end(), [&](int64_t x, int64_t y) {
    return values[x] != values[y] ? values[x] > values[y] : x < y;
  });
  return places;
}

/// Whether rounded scores could rank the first `count` otherwise.
bool is_close(const Numbers& values, const std::vector<int64_t>& places, std::size_t count) {
  for (std::size_t i = 1; i <= count && i < places.size(); ++i) {
    if (values[places[i - 1]] - values[places[i]] < 4 * kScoreError) return true;
  }
  return false;
}

class RouteOperands final : public Operands {
 public:
  RouteOperands(const codegen::Problem& problem, const MoeTrialOptions& options)
      : p_(codegen::moe::description_of(problem)), options_(options) {
    std::mt19937_64 random(options.seed);
    std::normal_distribution<double> bell;
    const auto logit = [&] {
      if (options.routing != MoeTrialOptions::hostile) return 2 * bell(random);
      return random() % 16 != 0 ? std::round(bell(random)) : random() % 2 == 0 ? NAN : -HUGE_VAL;
    };
    logits_ = Tensor(
        "x", static_cast<DType>(p_.dtype),
        Geometry::matrix(options.m, p_.experts, p_.experts + options.padding, options.offset),
        logit);
    if (p_.has_choice_bias != 0) {
      bias_ = Tensor("choice_bias", DType::f32, Geometry::matrix(1, p_.experts, p_.experts),
                     [&] { return bell(random) / 4; });
    }
    ids_ = Tensor("topk_ids", DType::i32, Geometry::matrix(options.m, p_.topk, p_.topk));
    weights_ = Tensor("topk_weights", DType::f32, ids_.geometry());
  }

  const void* upload(DeviceCopy& copy) const override {
    auto& args = copy.keep(ck_jit_moe_args CK_JIT_MOE_ARGS_INIT);
    args.x = copy.upload(logits_), args.choice_bias = static_cast<const float*>(copy.upload(bias_));
    args.topk_ids = static_cast<std::int32_t*>(copy.upload(ids_));
    args.topk_weights = static_cast<float*>(copy.upload(weights_));
    args.m = options_.m, args.ldx = logits_.geometry().ld, args.scale = kScale;
    return &args;
  }

  std::vector<Output> outputs() const override {
    return {{&ids_, 64, 256 * p_.experts}, {&weights_, 64, 256 * p_.experts}};
  }

  void bound(const Sample& sample, const Expect& expect) const override {
    for (const int64_t token : sample.rows) {
      const Choice choice = choice_of(token);
      for (const int64_t rank : sample.columns) {
        const double weight = choice.weights[rank];
        expect(token, rank,
               choice.is_open ? Interval{-HUGE_VAL, HUGE_VAL}
               : &sample.output == &ids_
                   ? Interval::around(static_cast<double>(choice.ids[rank]), 0)
                   : Interval::around(weight, 2 * kScoreError * weight));
      }
    }
  }

  std::vector<int64_t> sizes() const override { return {options_.m, p_.experts}; }
  std::string remark() const override { return fmt::format("pointer offset {}", options_.offset); }

 private:
  struct Choice {
    std::vector<int64_t> ids;
    Numbers weights;
    bool is_open = false;  // a kernel may as well choose otherwise
  };

  Numbers scores_of(const Numbers& logits) const {
    const double top = *std::max_element(logits.begin(), logits.end());
    Numbers scores;
    for (const double x : logits)
      scores.push_back(x == -HUGE_VAL    ? 0
                       : p_.sigmoid != 0 ? 1 / (1 + std::exp(-x))
                                         : std::exp(x - top));
    const double total = std::accumulate(scores.begin(), scores.end(), 0.0);
    for (double& score : scores) score /= p_.sigmoid == 0 && total > 0 ? total : 1;
    return scores;
  }

  /// The experts that may be chosen, in their own order.
  std::vector<int64_t> eligible(const Numbers& values, Choice& choice) const {
    const int64_t groups = std::max<int64_t>(p_.groups, 1), size = p_.experts / groups;
    Numbers of_groups;
    for (auto first = values.begin(); first != values.end(); first += size) {
      Numbers own(first, first + size);
      std::sort(own.rbegin(), own.rend());
      of_groups.push_back(own[0] + (p_.has_choice_bias != 0 && size > 1 ? own[1] : 0));
    }
    std::vector<int64_t> best = ranking(of_groups), experts;
    choice.is_open |= p_.has_choice_bias != 0 && is_close(of_groups, best, p_.topk_groups);
    best.resize(std::max<int64_t>(p_.topk_groups, 1));
    for (int64_t i = 0; i < p_.experts; ++i) {
      if (std::find(best.begin(), best.end(), i / size) != best.end()) experts.push_back(i);
    }
    return experts;
  }

  Choice choice_of(int64_t token) const {
    Numbers values(p_.experts), of_eligible;
    for (int64_t i = 0; i < p_.experts; ++i)
      values[i] = std::fmax(logits_.at({}, token, i), -HUGE_VAL);
    const Numbers scores = scores_of(values);
    for (int64_t i = 0; i < p_.experts && p_.has_choice_bias != 0; ++i) {
      if (values[i] != -HUGE_VAL) values[i] = scores[i] + bias_.at({}, 0, i);
    }
    Choice choice;
    const std::vector<int64_t> experts = eligible(values, choice);
    for (const int64_t expert : experts) of_eligible.push_back(values[expert]);
    const std::vector<int64_t> best = ranking(of_eligible);
    choice.is_open |= p_.has_choice_bias != 0 && is_close(of_eligible, best, p_.topk);
    for (int64_t rank = 0; rank < p_.topk; ++rank) {
      choice.ids.push_back(experts[best[rank]]),
          choice.weights.push_back(scores[choice.ids.back()]);
    }
    const double total = std::accumulate(choice.weights.begin(), choice.weights.end(), 0.0);
    for (double& weight : choice.weights)
      weight *= kScale / (p_.renormalize != 0 && total > 0 ? total : 1);
    return choice;
  }

  codegen::moe::Description p_;
  MoeTrialOptions options_;
  Tensor logits_, bias_, ids_, weights_;
};

}  // namespace

OperandsPtr route_operands(const codegen::Problem& problem, const MoeTrialOptions& options) {
  return std::make_shared<RouteOperands>(problem, options);
}

}  // namespace ck_jit::check
