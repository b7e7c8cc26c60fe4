#include "src/check/trial.hpp"

#include <utility>

namespace ck_jit::check {

Trial::Trial(runtime::Platform& platform, OperandsPtr operands, const Sampling& sampling)
    : platform_(platform), operands_(std::move(operands)), sampling_(sampling) {
  make_copies(1);
}

void Trial::make_copies(int count) {
  while (copies() < count) {
    DeviceCopy copy(platform_);
    args_.push_back(operands_->upload(copy));
    copies_.push_back(std::move(copy));
  }
}

Verdict Trial::check(int copy, double slack) const {
  platform_.synchronize();
  const auto download = [&](const Tensor& output) {
    return output.download(platform_, copies_.at(copy).allocation_of(output));
  };
  return judge(*operands_, download, sampling_, {slack, platform_.name() == "cuda"});
}

void Trial::reset(int copy) {
  for (const Output& output : operands_->outputs()) {
    output.tensor->upload(platform_, copies_.at(copy).allocation_of(*output.tensor));
  }
}

}  // namespace ck_jit::check
