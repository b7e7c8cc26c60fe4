// Plain forward convolutions are held against MIOpen's, after its own search.
#include "tools/bench/comparison.hpp"

#include <limits>
#include <map>

#include "codegen/conv/problem.hpp"
#include "src/check/device_copy.hpp"
#include "tools/bench/conv/miopen.hpp"
#include "tools/bench/vendor.hpp"

namespace ck_jit::tools {
namespace {

using codegen::conv::Description;
using codegen::conv::Layer;
using codegen::conv::Places;
using Object = std::shared_ptr<void>;

const std::map<DType, int> kTypes = {
    {DType::f16, miopen::kF16}, {DType::f32, miopen::kF32}, {DType::bf16, miopen::kBf16}};

std::vector<int> narrowed(const std::int64_t* numbers, int count, int least = 0) {
  std::vector<int> list(count);
  for (int i = 0; i < count; ++i) list[i] = std::max(static_cast<int>(numbers[i]), least);
  return list;
}

bool can_run(const Description& p, const Layer& layer, const check::Trial& trial) {
  return kTypes.count(layer.dtype) != 0 && layer.result_dtype == layer.dtype && p.dims > 1 &&
         !layer.transposed && layer.filters_agree && (p.epilogue == nullptr || *p.epilogue == 0) &&
         std::equal(p.padding_before, p.padding_before + p.dims, p.padding_after) &&
         trial.bytes() <= std::numeric_limits<int>::max();
}

void require(int status, const char* action) { require_success("MIOpen", status, action); }

Object make(int (*create)(miopen::Handle*), int (*destroy)(miopen::Handle)) {
  miopen::Handle handle = nullptr;
  require(create(&handle), "start");
  return {handle, destroy};
}

class ConvComparison final : public Comparison {
 public:
  ConvComparison() {
    const runtime::SharedLibrary library = open_rocm_library("libMIOpen");
#define CK_JIT_FIND(name, symbol, parameters) library.require("miopen" #symbol, lib_.name);
    CK_JIT_MIOPEN_FUNCTIONS(CK_JIT_FIND)
#undef CK_JIT_FIND
    handle_ = make(lib_.create, lib_.destroy);
  }

  std::string peer_name() const override { return "MIOpen"; }
  double known_tflops(const check::Trial& /*trial*/) const override {
    return std::numeric_limits<double>::infinity();
  }
  Record details(const check::Trial& /*trial*/) const override { return Record::object(); }

  std::vector<check::LaunchFunction> choices(const codegen::Problem& problem, check::Trial& trial,
                                             std::string& remark) override {
    const Description& p = codegen::conv::description_of(problem);
    const Layer layer = codegen::conv::layer_of(p);
    if (!can_run(p, layer, trial)) return {};
    try {
      const check::LaunchFunction launch = searched(p, layer, trial);
      if (check::try_once(trial, launch, kPeerSlack).ok()) return {launch};
      remark = "a wrong result of the peer's is left out";
    } catch (const Error& error) {
      remark = error.what();
    }
    return {};
  }

 private:
  Object tensor(const Layer& layer, std::int64_t count, std::int64_t channels, const Places& size,
                const ck_jit_conv_tensor& given) const {
    std::vector<int> shape = narrowed(&size.at(layer.outermost()), layer.dims);
    shape.insert(shape.begin(), {static_cast<int>(count), static_cast<int>(channels)});
    Object described = make(lib_.create_tensor, lib_.destroy_tensor);
    require(lib_.set_tensor(described.get(), kTypes.at(layer.dtype), layer.dims + 2, shape.data(),
                            narrowed(given.strides, layer.dims + 2).data()),
            "describe a tensor");
    return described;
  }

  Object convolution(const Description& p, const Layer& layer) const {
    Object described = make(lib_.create_layer, lib_.destroy_layer);
    require(lib_.set_layer(described.get(), p.dims, narrowed(p.padding_before, p.dims).data(),
                           narrowed(p.stride, p.dims, 1).data(),
                           narrowed(p.dilation, p.dims, 1).data(), miopen::kCrossCorrelation),
            "describe the convolution");
    require(lib_.set_groups(described.get(), static_cast<int>(layer.groups)), "take the groups");
    return described;
  }

  check::LaunchFunction searched(const Description& p, const Layer& layer,
                                 const check::Trial& trial) const {
    const auto& first = *static_cast<const ck_jit_conv_args*>(trial.args());
    const codegen::conv::Extent extent = layer.extent(first.batch, first.size);
    const std::int64_t outputs = layer.groups * layer.y_channels;
    const Object x =
        tensor(layer, extent.images, layer.groups * layer.x_channels, extent.x, first.x);
    const Object w = tensor(layer, outputs, layer.x_channels, layer.kernel(), first.w);
    const Object y = tensor(layer, extent.images, outputs, extent.y, first.y);
    const Object conv = convolution(p, layer);

    std::size_t bytes = 0;
    require(lib_.workspace_bytes(handle_.get(), w.get(), x.get(), conv.get(), y.get(), &bytes),
            "size its workspace");
    const Object workspace = check::device_memory(trial.platform(), bytes);
    miopen::Choice best = {};
    int found = 0;
    require(lib_.search(handle_.get(), x.get(), first.x.data, w.get(), first.w.data, conv.get(),
                        y.get(), const_cast<void*>(first.y.data), 1, &found, &best, workspace.get(),
                        bytes, false),
            "find an algorithm");
    return [this, x, w, y, conv, workspace, bytes, best](const void* args, runtime::Stream stream) {
      const auto& own = *static_cast<const ck_jit_conv_args*>(args);
      const float alpha = 1, beta = 0;
      require(lib_.set_stream(handle_.get(), stream), "take the stream");
      const int status = lib_.convolve(handle_.get(), &alpha, x.get(), own.x.data, w.get(),
                                       own.w.data, conv.get(), best.algorithm, &beta, y.get(),
                                       const_cast<void*>(own.y.data), workspace.get(), bytes);
      // The stream may be gone by the next search.
      lib_.set_stream(handle_.get(), nullptr);
      require(status, "convolve");
    };
  }

  miopen::Functions lib_;
  Object handle_;
};

}  // namespace

std::unique_ptr<Comparison> compare_conv() {
  try {
    return std::make_unique<ConvComparison>();
  } catch (const Error& error) {
    note("not timing MIOpen: {}", error.what());
    return nullptr;
  }
}

}  // namespace ck_jit::tools
