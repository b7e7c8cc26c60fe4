// Products are held against the vendor's BLAS.
#include "tools/bench/comparison.hpp"

#include "codegen/common/dtype.hpp"
#include "codegen/gemm/operation.hpp"
#include "codegen/gemm/problem.hpp"
#include "src/ops/gemm/trial.hpp"
#include "tools/bench/gemm/peer.hpp"

namespace ck_jit::tools {
namespace {

const check::GemmOperands& operands_of(const check::Trial& trial) {
  return static_cast<const check::GemmOperands&>(trial.operands());
}

class GemmComparison final : public Comparison {
 public:
  GemmComparison(runtime::Platform& platform, const PeerOptions& options)
      : target_(codegen::parse_target(platform.describe(platform.current_device()).target)),
        peer_(options.choices > 0 ? open_peer(platform, target_, options.name) : nullptr),
        count_(options.choices) {}

  std::string peer_name() const override { return peer_ ? std::string(peer_->name()) : ""; }

  /// What an H100 sustains on random data. For other devices the user says.
  double known_tflops(const check::Trial& trial) const override {
    if (target_.hardware.isa != codegen::Isa::hopper) return 0;
    const GemmProblem& p = operands_of(trial).launched;
    const int bits = codegen::bits_of(p.a.dtype);
    return bits <= 16 || p.math == Math::tf32 ? 800.0 * 16 / bits : 67;
  }

  Record details(const check::Trial& trial) const override {
    const check::GemmOperands& operands = operands_of(trial);
    if (operands.launched.groups.count == 0) return Record::object();
    return {{"group_offsets", operands.group_offsets}};
  }

  std::vector<check::LaunchFunction> choices(const codegen::Problem& problem, check::Trial& ours,
                                             std::string& remark) override {
    if (!peer_) return {};
    const std::shared_ptr<check::Trial> stand_in = stand_in_for(*as_gemm(problem), ours, remark);
    check::Trial& trial = stand_in ? *stand_in : ours;
    std::vector<check::LaunchFunction> functions;
    for (const GemmLaunch& choice :
         peer_->choices(operands_of(trial).launched, check::gemm_args(trial.args()), count_)) {
      const auto launch = [choice, stand_in, next = 0](const void* args,
                                                       runtime::Stream stream) mutable {
        if (stand_in) args = stand_in->args(next++ % stand_in->copies());
        choice(check::gemm_args(args), stream);
      };
      if (check::try_once(trial, launch, kPeerSlack).ok()) {
        functions.emplace_back(launch);
      } else {
        remark = "a wrong result of the peer's is left out";
      }
    }
    return functions;
  }

 private:
  /// Quantised weights, which the peer cannot take, are held against its product with weights of
  /// A's type. Null for any other product.
  std::shared_ptr<check::Trial> stand_in_for(GemmProblem problem, const check::Trial& ours,
                                             std::string& remark) const {
    if (!codegen::has_quantised_weights(problem.a.dtype, problem.b.dtype)) return nullptr;
    problem.b.dtype = problem.a.dtype;
    problem.b_scale = {};
    remark = fmt::format("the peer's weights are {}", codegen::name_of(problem.a.dtype));
    check::GemmTrialOptions options = operands_of(ours).options;
    options.budget = check::kBeforeTiming.budget;
    const auto trial = std::make_shared<check::GemmTrial>(ours.platform(), problem, options);
    trial->make_copies(copies_to_rotate(target_, *trial));
    return trial;
  }

  codegen::Target target_;
  std::unique_ptr<Peer> peer_;
  int count_;
};

}  // namespace

std::unique_ptr<Comparison> compare_gemm(runtime::Platform& platform, const PeerOptions& options) {
  return std::make_unique<GemmComparison>(platform, options);
}

}  // namespace ck_jit::tools
