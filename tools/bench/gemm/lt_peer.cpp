// cuBLASLt and hipBLASLt. Their matrices are column-major, so a row-major D is computed as its
// transpose, B' * A'.
#include <algorithm>
#include <optional>
#include <utility>

#include "codegen/common/dtype.hpp"
#include "codegen/common/errors.hpp"
#include "codegen/common/expression.hpp"
#include "codegen/gemm/epilogue.hpp"
#include "src/check/device_copy.hpp"
#include "src/system/shared_library.hpp"
#include "tools/bench/gemm/elementwise.hpp"
#include "tools/bench/gemm/lt.hpp"
#include "tools/bench/gemm/peer.hpp"
#include "tools/bench/vendor.hpp"

namespace ck_jit::tools {
namespace {

using Shared = std::shared_ptr<void>;

int type_code(const lt::Dialect& dialect, DType type) {
  switch (type) {
    case DType::f64: return lt::kF64;
    case DType::f32: return lt::kF32;
    case DType::f16: return lt::kF16;
    case DType::bf16: return lt::kBf16;
    case DType::i8: return lt::kI8;
    case DType::i32: return lt::kI32;
    case DType::f8e4m3: return lt::kF8e4m3;
    case DType::f8e5m2: return lt::kF8e5m2;
    case DType::f8e4m3fnuz: return dialect.f8e4m3fnuz;
    case DType::f8e5m2fnuz: return dialect.f8e5m2fnuz;
    default: return lt::kAbsent;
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
    {"gelu(acc + bias[n]) + residual[m,n]", lt::kAddBias, "math::gelu(x) + y"},
    {"silu(gate) * up", lt::kNoEpilogue, "math::silu(x) * y"},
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
    return codegen::canonical_text(codegen::parse_epilogue(text));
  };
  for (const Route& route : kRoutes) {
    if (canonical(route.expression) == canonical(p.epilogue)) return route;
  }
  return std::nullopt;
}

class LtPeer final : public Peer {
 public:
  LtPeer(runtime::Platform& platform, const lt::Dialect& dialect,
         const runtime::SharedLibrary& library)
      : platform_(platform),
        dialect_(dialect),
        workspace_(check::device_memory(platform, kPeerWorkspaceBytes)) {
    const std::string prefix = dialect.prefix;
#define CK_JIT_FIND(name, symbol, parameters) library.require((prefix + #symbol).c_str(), lt_.name);
    CK_JIT_LT_FUNCTIONS(CK_JIT_FIND)
#undef CK_JIT_FIND
    handle_ = create(lt_.destroy, lt_.create);
    preference_ = create(lt_.destroy_preference, lt_.create_preference);
    set(lt_.set_preference, preference_, lt::kMaxWorkspace, kPeerWorkspaceBytes);
  }

  std::string_view name() const override { return dialect_.name; }

  std::vector<GemmLaunch> choices(const GemmProblem& p, const GemmArgs& args, int count) override {
    const std::optional<Call> call = describe(p);
    if (!call) return {};
    point_at(*call, args);
    const auto words = static_cast<std::ptrdiff_t>(dialect_.choice_bytes / sizeof(std::uint64_t));
    Choice found(count * words);
    if (lt_.choose(handle_.get(), call->product.get(), call->first.get(), call->second.get(),
                   call->d.get(), call->d.get(), preference_.get(), count, found.data(),
                   &count) != 0) {
      return {};
    }
    std::vector<GemmLaunch> products;
    products.reserve(count);
    for (int i = 0; i < count; ++i) {
      const Choice choice(found.begin() + i * words, found.begin() + (i + 1) * words);
      products.emplace_back(
          [this, call = *call, choice](const GemmArgs& x, runtime::Stream stream) {
            launch(call, choice, x, stream);
          });
    }
    return products;
  }

 private:
  using Choice = std::vector<std::uint64_t>;

  struct Call {
    Shared product, first, second, d;
    DType sum_type = DType::f32;
    bool transposed = false, biased = false;
    std::int64_t m = 0, n = 0;
    std::shared_ptr<Elementwise> rest;
    Shared gate_and_up;
  };

  void require(int status, const char* action) const { require_success(name(), status, action); }

  template <class... Parameters, class... Arguments>
  Shared create(int (*destroy)(lt::Handle), int (*make)(lt::Handle*, Parameters...),
                Arguments... arguments) const {
    lt::Handle handle = nullptr;
    require(make(&handle, arguments...), "describe the product");
    return {handle, destroy};
  }

  template <class Setter, class T>
  void set(Setter setter, const Shared& object, int attribute, const T& value) const {
    require(setter(object.get(), attribute, static_cast<const void*>(&value), sizeof(T)),
            "describe the product");
  }

  Shared layout(const Matrix& x, std::int64_t rows, std::int64_t columns,
                std::int64_t batch) const {
    if (x.layout == Layout::row_major) std::swap(rows, columns);
    Shared result = create(lt_.destroy_layout, lt_.create_layout, type_code(dialect_, x.dtype),
                           rows, columns, x.ld);
    set(lt_.set_layout, result, dialect_.batch_count, static_cast<int>(batch));
    if (batch > 1) set(lt_.set_layout, result, dialect_.batch_stride, x.stride);
    return result;
  }

  std::optional<Call> describe(const GemmProblem& p) const {
    const std::optional<Route> route = route_of(p);
    const std::optional<int> a_mode = scale_mode(p.a_scale, Layout::row_major, p.k);
    const std::optional<int> b_mode = scale_mode(p.b_scale, Layout::col_major, p.k);
    const bool scaled = p.a_scale.scaling != Scaling::none || p.b_scale.scaling != Scaling::none;
    const auto known = [&](const Matrix& x) { return type_code(dialect_, x.dtype) != lt::kAbsent; };
    if (!route || !a_mode || !b_mode || !known(p.a) || !known(p.b) || !known(p.d) ||
        (scaled && !codegen::is_fp8(p.a.dtype)) || p.outer_batch > 1 || p.pointer_arrays ||
        p.groups.count > 0) {
      return std::nullopt;
    }

    Call call;
    call.m = p.m, call.n = p.n;
    call.transposed = p.d.layout == Layout::row_major;
    call.biased = route->own_epilogue != lt::kNoEpilogue;
    call.sum_type = sum_type_of(p);
    int compute = p.math == Math::tf32 ? dialect_.compute_tf32 : dialect_.compute_f32;
    if (call.sum_type == DType::f64) compute = dialect_.compute_f64;
    if (call.sum_type == DType::i32) compute = dialect_.compute_i32;
    call.product = create(lt_.destroy_product, lt_.create_product, compute,
                          type_code(dialect_, call.sum_type));
    set(lt_.set_product, call.product, dialect_.epilogue, route->own_epilogue);

    Matrix d = p.d;
    std::int64_t columns = p.n;
    if (route->rest != nullptr) {
      call.rest = std::make_shared<Elementwise>(platform_, p.d.dtype, route->rest);
      if (!call.biased) {
        d.ld = columns = 2 * p.n;
        call.gate_and_up =
            check::device_memory(platform_, codegen::bytes_of(d.dtype, p.m * columns));
      }
    }
    call.first = layout(p.a, p.m, p.k, p.batch);
    call.second = layout(p.b, p.k, columns, p.batch);
    call.d = layout(d, p.m, columns, p.batch);
    if (call.transposed) std::swap(call.first, call.second);

    // A library's release may lack an attribute, and then cannot run the product.
    const auto set_both = [&](int first, int second, int of_a, int of_b) {
      if (call.transposed) std::swap(of_a, of_b);
      return lt_.set_product(call.product.get(), first, &of_a, sizeof of_a) == 0 &&
             lt_.set_product(call.product.get(), second, &of_b, sizeof of_b) == 0;
    };
    const auto operation = [&](const Matrix& x) {
      return x.layout == d.layout ? dialect_.as_it_is : dialect_.transposed;
    };
    const bool per_tensor = *a_mode == lt::kScaleTensor && *b_mode == lt::kScaleTensor;
    if (set_both(dialect_.transpose_a, dialect_.transpose_b, operation(p.a), operation(p.b)) &&
        (per_tensor || set_both(lt::kScaleModeA, lt::kScaleModeB, *a_mode, *b_mode))) {
      return call;
    }
    return std::nullopt;
  }

  void point_at(const Call& call, const GemmArgs& x) const {
    const void *first = x.a_scale, *second = x.b_scale;
    if (call.transposed) std::swap(first, second);
    if (first != nullptr) set(lt_.set_product, call.product, dialect_.scale_a, first);
    if (second != nullptr) set(lt_.set_product, call.product, dialect_.scale_b, second);
    if (call.biased) set(lt_.set_product, call.product, dialect_.bias, x.operands.at(0).data);
  }

  void launch(const Call& call, const Choice& choice, const GemmArgs& x,
              runtime::Stream stream) const {
    point_at(call, x);
    const Factor alpha(x.alpha, call.sum_type), beta(x.beta, call.sum_type);
    void* out = call.gate_and_up ? call.gate_and_up.get() : x.d;
    require(lt_.multiply(handle_.get(), call.product.get(), &alpha, call.transposed ? x.b : x.a,
                         call.first.get(), call.transposed ? x.a : x.b, call.second.get(), &beta,
                         x.c != nullptr ? x.c : out, call.d.get(), out, call.d.get(), choice.data(),
                         workspace_.get(), kPeerWorkspaceBytes, stream),
            "multiply");
    if (call.gate_and_up) {
      const void* up = static_cast<const std::uint16_t*>(out) + call.n;
      call.rest->launch(out, up, 2 * call.n, x.d, call.m, call.n, stream);
    } else if (call.rest) {
      call.rest->launch(out, x.operands.at(1).data, call.n, x.d, call.m, call.n, stream);
    }
  }

  runtime::Platform& platform_;
  const lt::Dialect& dialect_;
  lt::Functions lt_;
  Shared workspace_, handle_, preference_;
};

}  // namespace

std::unique_ptr<Peer> open_cublaslt(runtime::Platform& platform) {
  return std::make_unique<LtPeer>(platform, lt::kCublas, open_cuda_library("libcublasLt"));
}

std::unique_ptr<Peer> open_hipblaslt(runtime::Platform& platform) {
  const runtime::SharedLibrary library = open_rocm_library("libhipblaslt");
  // ROCm 5.7's numbers its types otherwise. Its rocBLAS serves.
  if (int (*since_rocm_6)() = nullptr; !library.find("hipblasLtMatrixTransform", since_rocm_6)) {
    fail(Status::no_device, "{} is older than ROCm 6.0", library.path());
  }
  return std::make_unique<LtPeer>(platform, lt::kHipblas, library);
}

}  // namespace ck_jit::tools
