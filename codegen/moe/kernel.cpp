#include "codegen/moe/kernel.hpp"

#include "codegen/common/dtype.hpp"
#include "codegen/common/grid.hpp"
#include "codegen/gemm/emit.hpp"
#include "codegen/gemm/main_loop.hpp"
#include "codegen/moe/arguments.hpp"

namespace ck_jit::codegen::moe {
namespace {

using namespace device::moe;

enum Entry { kFirst, kSecond, kSort, kCombine };

/// A main loop takes its entry for the first.
class AtEntry final : public Launcher {
 public:
  AtEntry(Launcher& launcher, int entry) : launcher_(launcher), entry_(entry) {}

  void launch(int entry, const Grid& grid, const void* argument, std::size_t bytes) override {
    launcher_.launch(entry_ + entry, grid, argument, bytes);
  }
  TensorMap encode(const TensorView& view) override { return launcher_.encode(view); }

 private:
  Launcher& launcher_;
  int entry_;
};

}  // namespace

LayerKernel::LayerKernel(std::shared_ptr<const Layer> layer, const Target& target,
                         const std::array<Tile, 2>& tiles)
    : layer_(std::move(layer)),
      products_{
          {{target, layer_->signatures[0], tiles[0]}, {target, layer_->signatures[1], tiles[1]}}} {}

std::string LayerKernel::variant() const {
  return fmt::format("{}_and_{}", to_text(products_[0].tile), to_text(products_[1].tile));
}

Source LayerKernel::source() const {
  const Signature& s = layer_->signatures[0];
  SourceWriter writer = begin_source(target(), s, name());
  for (const int entry : {kFirst, kSecond}) {
    Extension extension;
    extension.space = entry == kFirst ? "first" : "second";
    extension.name = "ck_jit_moe_" + extension.space;
    products_.at(entry).tile.loop->embed(products_.at(entry), extension, writer);
  }
  writer.include("moe/sort.hpp");
  writer.include("moe/combine.hpp");
  writer.declare(fmt::format(R"(struct MoeConfig {{
  static constexpr Type kType = Type::{};
  static constexpr u32 kHidden = {}, kExperts = {}, kGlobalExperts = {}, kTopk = {};
}};
)",
                             name_of(s.a.dtype), s.sizes.k, s.groups.count, layer_->global_experts,
                             layer_->topk));
  writer.add_entry("ck_jit_moe_sort", kSortThreads, 1, "moe::Params", "moe::sort<MoeConfig>");
  writer.add_entry("ck_jit_moe_combine", kCombineThreads, 1, "moe::Params",
                   "moe::combine<MoeConfig>");
  return writer.finish();
}

bool LayerKernel::accepts(const Call& call) const {
  if (products_[0].tile.generic) return true;
  const auto& [params, calls] = call.params<Bound>();
  // A lane's offset of a gathered row has 32 bits.
  const std::int64_t x_bytes =
      bytes_of(products_[0].signature.a.dtype, (params.tokens + 1) * calls[0].a.ld);
  return x_bytes < std::int64_t{1} << 32 && products_[0].accepts(calls[0]) &&
         products_[1].accepts(calls[1]);
}

std::size_t LayerKernel::workspace_bytes(const Call& call) const {
  return moe::workspace_bytes(*layer_, call.params<Bound>().params.tokens);
}

void LayerKernel::launch(Call& call, Launcher& launcher) const {
  auto& bound = call.params<Bound>();
  place_in_workspace(*layer_, call.workspace, bound);
  const Params& p = bound.params;
  const Signature& s = layer_->signatures[0];
  launcher.launch(kSort, listed_grid(target(), s.groups.count + 1, kSortThreads, kSortLdsBytes), &p,
                  sizeof p);
  for (const int entry : {kFirst, kSecond}) {
    AtEntry own(launcher, entry);
    bound.products.at(entry).chiplets = call.card.chiplets;
    products_.at(entry).launch(bound.products.at(entry), {0, call.card.compute_units}, own);
  }
  const std::int64_t blocks =
      p.tokens * ceil_div(s.sizes.k, std::int64_t{kCombineThreads} * kCombineRun);
  launcher.launch(kCombine, listed_grid(target(), blocks, kCombineThreads, 0), &p, sizeof p);
}

}  // namespace ck_jit::codegen::moe
