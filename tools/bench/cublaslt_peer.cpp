// cuBLASLt's matrices are column-major, so a row-major D is computed as its transpose, B' * A'.
#include <algorithm>
#include <optional>
#include <utility>

#include "codegen/dtype.hpp"
#include "codegen/errors.hpp"
#include "codegen/expression.hpp"
#include "src/options.hpp"
#include "src/system/shared_library.hpp"
#include "tools/bench/cublaslt.hpp"
#include "tools/bench/elementwise.hpp"
#include "tools/bench/peer.hpp"
#include "tools/bench/timing.hpp"

namespace ck_jit::tools {
namespace {

namespace lt = cublaslt;
using Shared = std::shared_ptr<void>;

void require(int status, const char* action) {
  if (status != 0) fail(Status::device_error, "cuBLASLt cannot {} (status {})", action, status);
}

std::optional<int> type_code(DType type) {
  switch (type) {
    case DType::f64: return lt::kF64;
    case DType::f32: return lt::kF32;
    case DType::f16: return lt::kF16;
    case DType::bf16: return lt::kBf16;
    case DType::i8: return lt::kI8;
    case DType::i32: return lt::kI32;
    case DType::f8e4m3: return lt::kF8e4m3;
    case DType::f8e5m2: return lt::kF8e5m2;
    default: return std::nullopt;
  }
}

/// cuBLASLt wants the factors of groups to run along the channels, and those of blocks along k
/// and padded to a multiple of 4. `along_k` is the layout in which k is contiguous.
std::optional<int> scale_mode(const Scale& scale, Layout along_k, std::int64_t k) {
  if (scale.dtype != DType::f32 || scale.zero_points) return std::nullopt;
  if (scale.scaling == Scaling::channel) return lt::kScaleChannels;
  if (scale.scaling != Scaling::group && scale.scaling != Scaling::block) return lt::kScaleTensor;
  if (scale.size != 128) return std::nullopt;
  if (scale.scaling == Scaling::group && scale.layout != along_k) return lt::kScaleGroups;
  if (scale.scaling == Scaling::block && scale.layout == along_k && k % 512 == 0) {
    return lt::kScaleBlocks;
  }
  return std::nullopt;
}

/// The vendor's best route to an epilogue: its own nearest one, then one elementwise kernel.
struct Route {
  const char* expression;
  int own_epilogue;
  const char* rest;  // in terms of x, the product, and y: the residual or the up half
};

constexpr Route kRoutes[] = {
    {"acc + bias[n]", lt::kAddBias, nullptr},
    {"gelu_tanh(acc + bias[n])", lt::kGeluOfBias, nullptr},
    {"gelu_tanh(acc + bias[n]) + residual[m,n]", lt::kGeluOfBias, "x + y"},
    {"gelu(acc + bias[n]) + residual[m,n]", lt::kAddBias,
     "0.5f * x * (1 + erff(x * 0.70710678f)) + y"},
    {"silu(gate) * up", lt::kNoEpilogue, "__fdividef(x, 1 + __expf(-x)) * y"},
};

std::optional<Route> route_of(const GemmProblem& p) {
  if (p.epilogue.empty()) return Route{"", lt::kNoEpilogue, nullptr};
  const bool packed_halves = codegen::is_half(p.d.dtype) && p.d.layout == Layout::row_major &&
                             p.d.ld == p.n && p.n % 8 == 0 && p.batch == 1;
  const auto like_d = [&](const OperandType& operand) {
    return operand.dtype == p.d.dtype && operand.layout != Layout::col_major;
  };
  if (!packed_halves || !std::all_of(p.operand_types.begin(), p.operand_types.end(), like_d)) {
    return std::nullopt;
  }
  const auto canonical = [](std::string_view text) {
    return codegen::canonical_text(codegen::parse_expression(text));
  };
  for (const Route& route : kRoutes) {
    if (canonical(route.expression) == canonical(p.epilogue)) return route;
  }
  return std::nullopt;
}

/// alpha or beta, in the type of the sums.
union Factor {
  Factor(double value, int type) {
    if (type == lt::kF64) f64 = value;
    if (type == lt::kF32) f32 = static_cast<float>(value);
    if (type == lt::kI32) i32 = static_cast<int>(value);
  }
  double f64;
  float f32;
  int i32;
};

class CublasLt final : public Peer {
 public:
  explicit CublasLt(runtime::Platform& platform)
      : platform_(platform), workspace_(device_memory(platform, kPeerWorkspaceBytes)) {
    std::vector<std::string> candidates;
    for (const std::string& folder : {runtime::environment("CUDA_PATH") + "/lib64/", std::string(),
                                      std::string("/usr/local/cuda/lib64/")}) {
      for (const char* version : {"13", "12"})
        candidates.push_back(folder + "libcublasLt.so." + version);
    }
    const runtime::SharedLibrary library("libcublasLt", candidates, Status::no_device);
#define CK_JIT_FIND(name, symbol, parameters) library.require(#symbol, lt_.name);
    CK_JIT_CUBLASLT_FUNCTIONS(CK_JIT_FIND)
#undef CK_JIT_FIND
    handle_ = create(lt_.destroy, lt_.create);
    preference_ = create(lt_.destroy_preference, lt_.create_preference);
    set(lt_.set_preference, preference_, lt::kMaxWorkspace, kPeerWorkspaceBytes);
  }

  std::string_view name() const override { return "cuBLASLt"; }

  std::vector<Product> choices(const GemmProblem& p, const GemmArgs& args, int count) override {
    const std::optional<Call> call = describe(p);
    if (!call) return {};
    point_at(*call, args);
    std::vector<lt::Choice> found(count);
    if (lt_.choose(handle_.get(), call->product.get(), call->first.get(), call->second.get(),
                   call->d.get(), call->d.get(), preference_.get(), count, found.data(),
                   &count) != 0) {
      return {};
    }
    found.resize(count);
    std::vector<Product> products;
    products.reserve(found.size());
    for (const lt::Choice& choice : found) {
      products.emplace_back(
          [this, call = *call, choice](const GemmArgs& x, runtime::Stream stream) {
            launch(call, choice, x, stream);
          });
    }
    return products;
  }

 private:
  struct Call {
    Shared product, first, second, d;
    int sum_type = lt::kF32;
    bool transposed = false, biased = false;
    std::int64_t m = 0, n = 0;
    std::shared_ptr<Elementwise> rest;
    Shared gate_and_up;
  };

  template <class... Parameters, class... Arguments>
  static Shared create(int (*destroy)(lt::Handle), int (*make)(lt::Handle*, Parameters...),
                       Arguments... arguments) {
    lt::Handle handle = nullptr;
    require(make(&handle, arguments...), "describe the product");
    return {handle, destroy};
  }

  template <class Setter, class T>
  static void set(Setter setter, const Shared& object, int attribute, const T& value) {
    require(setter(object.get(), attribute, &value, sizeof(T)), "describe the product");
  }

  Shared layout(const Matrix& x, std::int64_t rows, std::int64_t columns,
                std::int64_t batch) const {
    if (x.layout == Layout::row_major) std::swap(rows, columns);
    Shared result = create(lt_.destroy_layout, lt_.create_layout, type_code(x.dtype).value_or(-1),
                           rows, columns, x.ld);
    set(lt_.set_layout, result, lt::kBatchCount, static_cast<int>(batch));
    if (batch > 1) set(lt_.set_layout, result, lt::kBatchStride, x.stride);
    return result;
  }

  std::optional<Call> describe(const GemmProblem& p) const {
    const std::optional<Route> route = route_of(p);
    const std::optional<int> a_mode = scale_mode(p.a_scale, Layout::row_major, p.k);
    const std::optional<int> b_mode = scale_mode(p.b_scale, Layout::col_major, p.k);
    const bool scaled = p.a_scale.scaling != Scaling::none || p.b_scale.scaling != Scaling::none;
    if (!route || !a_mode || !b_mode || !type_code(p.a.dtype) || !type_code(p.b.dtype) ||
        !type_code(p.d.dtype) || (scaled && !codegen::is_fp8(p.a.dtype)) || p.outer_batch > 1 ||
        p.pointer_arrays || p.groups.count > 0) {
      return std::nullopt;
    }

    Call call;
    call.m = p.m, call.n = p.n;
    call.transposed = p.d.layout == Layout::row_major;
    call.biased = route->own_epilogue != lt::kNoEpilogue;
    int compute = p.math == Math::tf32 ? lt::kComputeTf32 : lt::kComputeF32;
    if (p.a.dtype == DType::f64) compute = lt::kComputeF64, call.sum_type = lt::kF64;
    if (p.a.dtype == DType::i8) compute = lt::kComputeI32, call.sum_type = lt::kI32;
    call.product = create(lt_.destroy_product, lt_.create_product, compute, call.sum_type);
    set(lt_.set_product, call.product, lt::kEpilogue, route->own_epilogue);

    Matrix d = p.d;
    std::int64_t columns = p.n;
    if (route->rest != nullptr) {
      call.rest = std::make_shared<Elementwise>(platform_, p.d.dtype, route->rest);
      if (!call.biased) {
        d.ld = columns = 2 * p.n;
        call.gate_and_up = device_memory(platform_, codegen::bytes_of(d.dtype, p.m * columns));
      }
    }
    call.first = layout(p.a, p.m, p.k, p.batch);
    call.second = layout(p.b, p.k, columns, p.batch);
    call.d = layout(d, p.m, columns, p.batch);
    if (call.transposed) std::swap(call.first, call.second);

    const auto set_both = [&](int first, int second, int of_a, int of_b) {
      set(lt_.set_product, call.product, call.transposed ? second : first, of_a);
      set(lt_.set_product, call.product, call.transposed ? first : second, of_b);
    };
    set_both(lt::kTransposeA, lt::kTransposeB, p.a.layout != d.layout, p.b.layout != d.layout);
    if (scaled) set_both(lt::kScaleModeA, lt::kScaleModeB, *a_mode, *b_mode);
    return call;
  }

  void point_at(const Call& call, const GemmArgs& x) const {
    set(lt_.set_product, call.product, call.transposed ? lt::kScaleB : lt::kScaleA, x.a_scale);
    set(lt_.set_product, call.product, call.transposed ? lt::kScaleA : lt::kScaleB, x.b_scale);
    if (call.biased) set(lt_.set_product, call.product, lt::kBias, x.operands.at(0).data);
  }

  void launch(const Call& call, const lt::Choice& choice, const GemmArgs& x,
              runtime::Stream stream) const {
    point_at(call, x);
    const Factor alpha(x.alpha, call.sum_type), beta(x.beta, call.sum_type);
    void* out = call.gate_and_up ? call.gate_and_up.get() : x.d;
    require(lt_.multiply(handle_.get(), call.product.get(), &alpha, call.transposed ? x.b : x.a,
                         call.first.get(), call.transposed ? x.a : x.b, call.second.get(), &beta,
                         x.c != nullptr ? x.c : out, call.d.get(), out, call.d.get(),
                         choice.algorithm, workspace_.get(), kPeerWorkspaceBytes, stream),
            "multiply");
    if (call.gate_and_up) {
      const void* up = static_cast<const std::uint16_t*>(out) + call.n;
      call.rest->launch(out, up, 2 * call.n, x.d, call.m, call.n, stream);
    } else if (call.rest) {
      call.rest->launch(out, x.operands.at(1).data, call.n, x.d, call.m, call.n, stream);
    }
  }

  runtime::Platform& platform_;
  lt::Functions lt_;
  Shared workspace_, handle_, preference_;
};

}  // namespace

std::unique_ptr<Peer> open_cublaslt(runtime::Platform& platform) {
  return std::make_unique<CublasLt>(platform);
}

}  // namespace ck_jit::tools
