#include "src/ops/gemm/trial.hpp"

#include <deque>
#include <map>

#include "codegen/common/dtype.hpp"
#include "src/ops/gemm/judge.hpp"
#include "src/ops/gemm/operands.hpp"

namespace ck_jit::check {
namespace {

/// One set of the operands in device memory.
class DeviceCopy {
 public:
  DeviceCopy(runtime::Platform& platform, const Operands& operands) : platform_(platform) {
    const TrialOptions& options = operands.options;
    const auto matrix = [&](const Tensor& tensor) {
      return operands.launched.pointer_arrays ? upload_members(tensor) : upload(tensor);
    };
    args_.a = matrix(operands.a);
    args_.b = matrix(operands.b);
    args_.d = matrix(operands.d);
    args_.c = options.c_is_d ? args_.d : matrix(operands.c);
    args_.alpha = options.alpha, args_.beta = options.beta;
    args_.m = options.m, args_.n = options.n, args_.k = options.k;

    args_.a_scale = upload(operands.a_scale);
    args_.b_scale = upload(operands.b_scale);
    args_.b_zero = upload(operands.b_zero);
    args_.a_scale_count = operands.a_scale.geometry().elements_in_use();
    args_.b_scale_count = operands.b_scale.geometry().elements_in_use();
    if (operands.launched.groups.grouping != Grouping::none) {
      args_.group_offsets = static_cast<const std::int32_t*>(upload(operands.group_offsets));
    }
    for (std::size_t i = 0; i < operands.named.size(); ++i) {
      args_.operands.push_back(
          upload(operands.named[i], operands.epilogue.operands[i].indexing, options));
    }
  }

  const GemmArgs& args() const { return args_; }
  std::size_t bytes() const { return bytes_; }
  void* allocation_of(const Tensor& tensor) const {
    return tensor.bytes() == 0 ? nullptr : starts_.at(&tensor);
  }

 private:
  char* allocate(std::size_t bytes) {
    memory_.emplace_back(platform_.allocate(bytes), [&p = platform_](void* x) { p.free(x); });
    bytes_ += bytes;
    return static_cast<char*>(memory_.back().get());
  }

  template <class T>
  void* upload(const std::vector<T>& values) {
    void* device = allocate(values.size() * sizeof(T));
    platform_.copy_to_device(device, static_cast<const void*>(values.data()),
                             values.size() * sizeof(T));
    return device;
  }

  void* address(const Tensor& tensor, const Place& place) const {
    const std::int64_t index = tensor.geometry().index(place, 0, 0);
    return starts_.at(&tensor) + codegen::bytes_of(tensor.dtype(), index);
  }

  void* upload(const Tensor& tensor) {
    if (tensor.bytes() == 0) return nullptr;
    starts_[&tensor] = allocate(tensor.bytes());
    tensor.upload(platform_, starts_[&tensor]);
    return address(tensor, {});
  }

  void* upload_members(const Tensor& tensor) {
    if (upload(tensor) == nullptr) return nullptr;
    std::vector<void*> pointers;
    for (std::int64_t outer = 0; outer < tensor.geometry().outer.count; ++outer) {
      for (std::int64_t inner = 0; inner < tensor.geometry().inner.count; ++inner) {
        pointers.push_back(address(tensor, {outer, inner, 0}));
      }
    }
    return upload(pointers);
  }

  Operand upload(const Tensor& tensor, codegen::Indexing indexing, const TrialOptions& options) {
    if (indexing == codegen::Indexing::scalar && !options.device_scalars) {
      return scalar(tensor.name().c_str(), tensor.at({}, 0, 0));
    }
    Operand result = operand(tensor.name().c_str(), upload(tensor));
    const Geometry& g = tensor.geometry();
    if (indexing == codegen::Indexing::matrix) {
      if (options.operand_padding != 0) result.ld = g.ld;
    } else if (options.varying_operands) {
      result.stride = g.inner.stride, result.outer_stride = g.outer.stride;
      result.group_stride = g.group.stride;
    }
    return result;
  }

  runtime::Platform& platform_;
  std::vector<std::shared_ptr<void>> memory_;
  std::map<const Tensor*, char*> starts_;
  std::size_t bytes_ = 0;
  GemmArgs args_;
};

std::vector<const Tensor*> outputs_of(const Operands& operands) {
  std::vector<const Tensor*> outputs = {&operands.d};
  for (std::size_t i = 0; i < operands.named.size(); ++i) {
    if (operands.epilogue.operands[i].output) outputs.push_back(&operands.named[i]);
  }
  return outputs;
}

}  // namespace

struct Trial::State {
  runtime::Platform& platform;
  Operands operands;
  std::deque<DeviceCopy> copies;  // a deque, so that making more moves no GemmArgs
};

Trial::Trial(runtime::Platform& platform, const GemmProblem& problem, const TrialOptions& options)
    : state_(std::make_unique<State>(State{platform, Operands(problem, options), {}})) {
  make_copies(1);
}

Trial::Trial(Trial&&) noexcept = default;
Trial& Trial::operator=(Trial&&) noexcept = default;
Trial::~Trial() = default;

const GemmArgs& Trial::args(int copy) const { return state_->copies.at(copy).args(); }
const GemmProblem& Trial::launched() const { return state_->operands.launched; }
const std::vector<std::int32_t>& Trial::group_offsets() const {
  return state_->operands.group_offsets;
}
std::size_t Trial::bytes() const { return state_->copies.front().bytes(); }
int Trial::copies() const { return static_cast<int>(state_->copies.size()); }

void Trial::make_copies(int count) {
  while (copies() < count) state_->copies.emplace_back(state_->platform, state_->operands);
}

Verdict Trial::check(int copy, double slack) const {
  runtime::Platform& platform = state_->platform;
  platform.synchronize();
  std::map<const Tensor*, Image> images;
  for (const Tensor* output : outputs_of(state_->operands)) {
    images[output] = output->download(platform, state_->copies.at(copy).allocation_of(*output));
  }
  return judge(state_->operands, images, {slack, platform.name() == "cuda"});
}

void Trial::reset(int copy) {
  for (const Tensor* output : outputs_of(state_->operands)) {
    output->upload(state_->platform, state_->copies.at(copy).allocation_of(*output));
  }
}

}  // namespace ck_jit::check
