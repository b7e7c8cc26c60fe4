#include "codegen/conv/product.hpp"

#include "codegen/common/dtype.hpp"
#include "codegen/common/sizes.hpp"
#include "codegen/gemm/hopper/hopper_loop.hpp"
#include "codegen/gemm/hopper/operands.hpp"
#include "codegen/gemm/shortlist.hpp"

namespace ck_jit::codegen::conv {
namespace {

// With fewer taps, a kernel as large as its image is too rare to be worth compiling for.
constexpr int64_t kLeastPatch = 64;

/// Otherwise each image is a matrix of channels by pixels.
bool has_pixels_as_rows(const Layer& layer) { return layer.channels_last || layer.taps() > 1; }

Signature product_of(const Layer& layer) {
  const bool by_rows = has_pixels_as_rows(layer);
  Signature s = signature_of(layer, !by_rows);
  const int64_t patch = layer.x_channels * layer.taps(), filters = layer.y_channels;
  if (layer.sums_pixels()) {
    s.sizes = {filters, patch, kDynamic};
    s.a.layout = Layout::col_major, s.b.layout = Layout::row_major;
    return s;
  }
  const int64_t outputs = layer.is_backward() ? patch : filters,
                k = layer.is_backward() ? filters : patch;
  s.sizes = by_rows ? Sizes{kDynamic, outputs, k} : Sizes{outputs, kDynamic, k};
  if (!by_rows || layer.is_backward()) s.b.layout = Layout::row_major;
  if (!by_rows && layer.is_backward()) s.a.layout = Layout::col_major;
  return s;
}

class ProductKernel final : public ConvKernel {
 public:
  ProductKernel(const LayerPtr& layer, GemmKernel product)
      : ConvKernel(layer, product.target), product_(std::move(product)) {}

  std::string variant() const override { return "gemm_" + to_text(product_.tile); }
  bool is_gemms_own() const override { return true; }
  Source source() const override { return product_.source(); }

  std::optional<AsProduct> as_product(const Problem& problem) const override {
    const Extent extent = usual_extent(problem);
    return AsProduct{product_, sizes_of(extent), members_of(extent)};
  }

  // Hopper would copy a misaligned operand to the workspace.
  bool takes(const Bound& bound) const override {
    GemmParams p;
    if (bound.extent.images == 0 || !fill(p, bound, nullptr) || !product_.accepts(p)) return false;
    return product_.tile.loop != &hopper_loop() ||
           hopper::repacked_bytes(product_, p, {0, 0, p.m, p.n}) == 0;
  }

  Schedule plan(const Extent& extent, int compute_units) const override {
    return product_.tile.loop->schedule(product_, sizes_of(extent), members_of(extent),
                                        compute_units);
  }

  std::size_t workspace_bytes(const Call& call) const override {
    GemmParams p;
    fill(p, call.params<Bound>(), nullptr);
    return layer().sums_pixels() ? product_.workspace_bytes(p, schedule(call)) : 0;
  }

  std::size_t workspace_bound(int compute_units) const override {
    const Sizes& sizes = product_.signature.sizes;
    if (!layer().sums_pixels()) return 0;
    return product_.workspace_bound({sizes.m, sizes.n, max_size}, layer().groups, compute_units);
  }

  bool workspace_is_optional(const Call& call) const override {
    GemmParams p;
    fill(p, call.params<Bound>(), nullptr);
    return product_.workspace_is_optional(p);
  }

  void launch(Call& call, Launcher& launcher) const override {
    GemmParams p;
    fill(p, call.params<Bound>(), &call);
    product_.launch(p, schedule(call), launcher);
  }

 private:
  Sizes sizes_of(const Extent& e) const {
    Sizes sizes = product_.signature.sizes;
    if (!has_pixels_as_rows(layer())) return {sizes.m, volume(e.y), sizes.k};
    (layer().sums_pixels() ? sizes.k : sizes.m) = e.images * volume(e.y);
    return sizes;
  }

  int64_t members_of(const Extent& e) const {
    return layer().groups * (has_pixels_as_rows(layer()) ? 1 : e.images);
  }

  /// False if the tensor is no such matrix. `channels` are those of one group.
  bool to_matrix(const TensorRef& ref, const Places& size, int64_t images, int64_t channels,
                 DType type, MatrixRef& matrix) const {
    const int64_t bytes = bytes_of(type), pixel = ref.axes[kInnermost];
    const bool is_last = layer().channels_last;
    if (!has_pixels_as_rows(layer())) {
      matrix = {ref.address, ref.channel / bytes, channels * ref.channel / bytes,
                ref.image / bytes};
      return pixel == bytes && has_even_pixels(ref, size) && matrix.ld >= volume(size);
    }
    const bool is_one_row = layer().taps() > 1 || volume(size) == 1;
    const int64_t length = is_one_row ? channels * volume(size) : channels;
    matrix = {ref.address, (is_one_row ? ref.image : pixel) / bytes, length, 0};
    const bool is_packed = layer().taps() == 1 || (is_last ? pixel == channels * bytes
                                                           : ref.channel == volume(size) * bytes);
    return (is_last ? ref.channel : pixel) == bytes && is_packed && matrix.ld >= length &&
           has_even_pixels(ref, size, is_one_row ? 1 : images);
  }

  bool fill(GemmParams& p, const Bound& bound, const Call* call) const {
    const Layer& l = layer();
    const Extent& e = bound.extent;
    if (l.taps() > 1 && e.x != l.kernel()) return false;
    p = params_for(bound, call);
    const Sizes sizes = sizes_of(e);
    p.m = sizes.m, p.n = sizes.n, p.k = p.declared_k = sizes.k;
    p.outer_batch = members_of(e) / p.batch;

    MatrixRef x, y;
    const auto type_of = [&](Pass writer) { return l.pass == writer ? l.result_dtype : l.dtype; };
    if (!has_known_strides(l, bound) ||
        !to_matrix(bound.x, e.x, e.images, l.x_channels, type_of(Pass::input_grad), x) ||
        !to_matrix(bound.y, e.y, e.images, l.y_channels, type_of(Pass::forward), y)) {
      return false;
    }
    if (l.sums_pixels()) {
      p.a = y, p.b = x;
      return unscatter(l, e, p);
    }
    const int64_t patch = l.x_channels * l.taps();
    p.a = l.is_backward() ? y : x, p.b = {bound.w.address, patch, patch * l.y_channels, 0};
    if (!has_pixels_as_rows(l)) std::swap(p.a, p.b);
    if (l.taps() == 1) return unscatter(l, e, p);
    p.d = l.is_backward() ? x : y;
    return true;
  }

  GemmKernel product_;
};

// Each image of a patch is one row, so only what varies with a column or not at all is an operand.
bool has_product(const Layer& layer) {
  if (!layer.takes_patches()) return false;
  if (layer.taps() == 1) return layer.channels_last || !layer.sums_pixels();
  const auto is_vector = [&](const ExpressionOperand& x) {
    return x.indexing == Indexing::scalar ||
           (x.indexing == Indexing::by_column && !layer.is_backward());
  };
  const auto& operands = layer.epilogue.operands;
  return layer.taps() >= kLeastPatch && layer.groups == 1 && layer.filters_agree &&
         std::all_of(operands.begin(), operands.end(), is_vector);
}

}  // namespace

ConvKernels product_kernels(const LayerPtr& layer, const Target& target) {
  ConvKernels kernels;
  if (!has_product(*layer)) return kernels;
  const Signature signature = product_of(*layer);
  for (const Tile& tile : all_tiles(target, signature)) {
    if (tile.shifts || (tile.splits && !layer->sums_pixels())) continue;
    kernels.push_back(std::make_shared<ProductKernel>(layer, GemmKernel{target, signature, tile}));
  }
  return kernels;
}

}  // namespace ck_jit::codegen::conv
