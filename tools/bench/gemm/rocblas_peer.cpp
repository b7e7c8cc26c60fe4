// rocBLAS runs on every AMD card, but has plain products only, and one choice for each.
#include <algorithm>
#include <map>
#include <utility>

#include "src/check/device_copy.hpp"
#include "tools/bench/gemm/peer.hpp"
#include "tools/bench/gemm/rocblas.hpp"
#include "tools/bench/vendor.hpp"

namespace ck_jit::tools {
namespace {

const std::map<DType, int> kTypes = {{DType::f64, rocblas::kF64}, {DType::f32, rocblas::kF32},
                                     {DType::f16, rocblas::kF16}, {DType::bf16, rocblas::kBf16},
                                     {DType::i8, rocblas::kI8},   {DType::i32, rocblas::kI32}};

bool can_run(const GemmProblem& p) {
  const DType out = p.d.dtype;
  const bool types = kTypes.count(p.a.dtype) != 0 && p.b.dtype == p.a.dtype &&
                     (out == sum_type_of(p) || (out == p.a.dtype && out != DType::i8));
  const bool plain = p.epilogue.empty() && p.a_scale.scaling == Scaling::none &&
                     p.b_scale.scaling == Scaling::none && p.groups.count == 0;
  return types && plain && p.outer_batch == 1 && !p.pointer_arrays &&
         std::max({p.a.ld, p.b.ld, p.d.ld}) <= max_size;
}

class Rocblas final : public Peer {
 public:
  explicit Rocblas(runtime::Platform& platform)
      : workspace_(check::device_memory(platform, kPeerWorkspaceBytes)) {
    const runtime::SharedLibrary library = open_rocm_library("librocblas");
#define CK_JIT_FIND(name, parameters) library.require("rocblas_" #name, blas_.name);
    CK_JIT_ROCBLAS_FUNCTIONS(CK_JIT_FIND)
#undef CK_JIT_FIND
    library.find("rocblas_set_math_mode", blas_.set_math_mode);
    rocblas::Handle handle = nullptr;
    require_success(name(), blas_.create_handle(&handle), "start");
    handle_ = {handle, blas_.destroy_handle};
    // With a workspace of ours it allocates nothing, as a captured stream demands.
    require_success(name(), blas_.set_workspace(handle, workspace_.get(), kPeerWorkspaceBytes),
                    "start");
  }

  std::string_view name() const override { return "rocBLAS"; }

  std::vector<GemmLaunch> choices(const GemmProblem& p, const GemmArgs& /*args*/,
                                  int /*count*/) override {
    if (!can_run(p) || (p.math == Math::tf32 && blas_.set_math_mode == nullptr)) return {};
    return {[this, p](const GemmArgs& x, runtime::Stream stream) { launch(p, x, stream); }};
  }

 private:
  /// Its matrices are column-major, so a row-major D is computed as its transpose, B' * A'.
  void launch(const GemmProblem& p, const GemmArgs& x, runtime::Stream stream) const {
    Matrix first = p.a, second = p.b;
    const void *first_data = x.a, *second_data = x.b;
    int rows = static_cast<int>(p.m), columns = static_cast<int>(p.n);
    if (p.d.layout == Layout::row_major) {
      std::swap(first, second), std::swap(first_data, second_data), std::swap(rows, columns);
    }
    const auto operation = [&](const Matrix& operand) {
      return operand.layout == p.d.layout ? rocblas::kAsItIs : rocblas::kTransposed;
    };
    const int in = kTypes.at(p.a.dtype), out = kTypes.at(p.d.dtype), ldd = static_cast<int>(p.d.ld);
    const Factor alpha(x.alpha, sum_type_of(p)), beta(x.beta, sum_type_of(p));
    const int math = p.math == Math::tf32 ? rocblas::kXf32Math : rocblas::kDefaultMath;
    require_success(name(), blas_.set_stream(handle_.get(), stream), "take the stream");
    if (blas_.set_math_mode != nullptr) {
      require_success(name(), blas_.set_math_mode(handle_.get(), math), "set its math mode");
    }
    const int status = blas_.gemm_strided_batched_ex(
        handle_.get(), operation(first), operation(second), rows, columns, static_cast<int>(p.k),
        &alpha, first_data, in, static_cast<int>(first.ld), first.stride, second_data, in,
        static_cast<int>(second.ld), second.stride, &beta, x.c != nullptr ? x.c : x.d, out, ldd,
        p.d.stride, x.d, out, ldd, p.d.stride, static_cast<int>(p.batch), kTypes.at(sum_type_of(p)),
        rocblas::kStandardAlgorithm, 0, 0);
    // The next change of stream would query this one, which may be gone by then.
    blas_.set_stream(handle_.get(), nullptr);
    require_success(name(), status, "multiply");
  }

  rocblas::Functions blas_;
  std::shared_ptr<void> workspace_, handle_;
};

}  // namespace

std::unique_ptr<Peer> open_rocblas(runtime::Platform& platform) {
  return std::make_unique<Rocblas>(platform);
}

}  // namespace ck_jit::tools
