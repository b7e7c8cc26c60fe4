#include "codegen/attention/source.hpp"

#include "codegen/attention/expression_source.hpp"
#include "codegen/common/dtype.hpp"
#include "codegen/common/source.hpp"
#include "codegen/common/wgmma.hpp"
#include "templates/attention/params.hpp"

namespace ck_jit::codegen::attention {
namespace {

std::string config_of(const Signature& s, const Blueprint& b) {
  return fmt::format(R"(struct Config {{
  static constexpr Type kType = Type::{}, kKvType = Type::{};
  static constexpr u32 kHeadDim = {}, kValueDim = {}, kPageSize = {};
  static constexpr bool kSplitCache = {}, kDropout = {};
  static constexpr bool kBackward = {}, kGeneric = {}, kSplits = {}, kMayShareKv = {};
{}}};
)",
                     name_of(s.dtype), name_of(s.kv_dtype), s.head_dim, s.v_head_dim, s.page_size,
                     s.split_cache, s.dropout, s.is_backward(), b.generic, b.may_split(s),
                     s.may_share_kv(), expression_members(s));
}

std::string product_source(std::string_view name, const Wgmma& instruction) {
  return fmt::format(R"(
  template <class Registers, class First>
  static CK_DEVICE void {}(Registers& tile, const First& x, u64 y, bool adds) {{
{}  }}
)",
                     name, wgmma_source(instruction, [](int i) {
                       return fmt::format("tile.sums[{}][{}][{}]", i / 2 % 2, i / 4, i % 2);
                     }));
}

std::string hopper_members(const Signature& s, const Tiling& t) {
  const auto sums = [&](std::string_view name, int panel) {
    return product_source(name, {s.dtype, s.dtype, panel / t.waves_n, true, true, false});
  };
  return fmt::format(R"(  static constexpr bool kOverlaps = {};
  static constexpr u32 kOwnStages = {}, kHeadStages = {}, kValueStages = {};
  static constexpr int kProducerRegisters = {}, kConsumerRegisters = {};
)",
                     t.overlaps, t.own_stages, t.head_stages, t.value_stages,
                     register_split(s, t).producer, register_split(s, t).consumer) +
         product_source("dots", {s.dtype, s.dtype, t.tokens}) + sums("sum_heads", t.head_panel) +
         sums("sum_values", t.value_panel);
}

std::string feed_members(const Signature& s, const Tiling& t) {
  if (t.feed == Feed::hopper) return hopper_members(s, t);
  if (t.feed == Feed::copied)
    return "  template <class C>\n  using Pipeline = CopiedPipeline<C>;\n";
  return fmt::format(R"(  template <class C>
  using Pipeline = StagedPipeline<C>;
  static constexpr u32 kDepth = {}, kBufferBytes = {};
  static constexpr bool kKeepsKeys = {};
)",
                     t.depth, t.buffer_bytes, t.keeps_keys);
}

std::string_view header_of(Feed feed) {
  return feed == Feed::hopper   ? "attention/hopper/feed.hpp"
         : feed == Feed::copied ? "attention/copied/pipeline.hpp"
                                : "attention/staged/pipeline.hpp";
}

std::string pass_config(const Signature& s, const Tiling& t, bool owns_keys) {
  return fmt::format(R"(
struct {} : Config {{
  using Mma = Instruction;
  static constexpr bool kOwnsKeys = {}, kHolds = {}, kByWarpgroups = {};
  static constexpr u32 kThreads = {}, kRows = {}, kWaveRows = {}, kWavesN = {}, kTokens = {};
  static constexpr u32 kHeadPanel = {}, kValuePanel = {}, kLdsBytes = {};
{}}};
)",
                     owns_keys ? "OfKeys" : "OfQueries", owns_keys, t.holds, t.feed == Feed::hopper,
                     t.threads, t.rows(), t.wave_rows, t.waves_n, t.tokens, t.head_panel,
                     t.value_panel, t.lds_bytes, feed_members(s, t));
}

}  // namespace

std::string Blueprint::variant() const {
  std::string text = generic ? "generic" : passes.empty() ? "plain" : "";
  for (const Tiling& pass : passes) text += (text.empty() ? "" : "_") + pass.name();
  return text;
}

Source source_of(const Signature& s, const Blueprint& b, const Target& target,
                 const std::string& title) {
  SourceWriter writer(target, title);
  // A score or a mask must round alike in every pass, and in the ranges that judge a tile.
  writer.add_options({target.is_nvidia() ? "--fmad=false" : "-ffp-contract=off"});
  if (!s.is_merge())
    writer.include(s.is_backward() ? "attention/backward.hpp" : "attention/forward.hpp");
  if (!s.is_backward()) writer.include("attention/merge.hpp");
  for (const Tiling& t : b.passes) writer.include(header_of(t.feed));
  std::string configs = config_of(s, b);
  if (!s.is_merge())
    configs += mma_source("Instruction", *b.passes[0].instruction, target.hardware);
  for (std::size_t i = 0; i < b.passes.size(); ++i) configs += pass_config(s, b.passes[i], i == 1);
  writer.declare(
      fmt::format("namespace attention {{\n\n{}\n}}  // namespace attention\n", configs));

  const auto add = [&](std::string_view name, std::string_view function) {
    writer.add_entry(fmt::format("ck_jit_attention{}", name), device::attention::kPlainThreads, 1,
                     "attention::Params", fmt::format("attention::{}", function));
  };
  const auto add_pass = [&](std::string_view name, int pass, std::string_view function) {
    const Tiling& t = b.passes[pass];
    const bool is_hopper = t.feed == Feed::hopper;
    // Since CDNA 2 one wave may take all 512 registers, and so keep a second off its SIMD.
    const Isa isa = target.hardware.isa;
    writer.add_entry(
        fmt::format("ck_jit_attention{}", name), t.launched_threads(),
        is_cdna(isa) && isa != Isa::cdna1 ? t.blocks_per_cu : 1,
        is_hopper ? "attention::HopperArguments" : "attention::Params",
        fmt::format("attention::{}Feed<attention::Of{}>::run<attention::{}>",
                    is_hopper ? "Hopper" : "", pass == 0 ? "Queries" : "Keys", function));
  };
  if (s.is_merge()) {
    add("_merge", "merge<attention::Config, false>");
  } else if (s.is_backward()) {
    add_pass("_dq", 0, "query_gradients");
    add_pass("_dkv", 1, "key_gradients");
    add("_dsinks", "sink_gradients<attention::Config>");
  } else {
    add_pass("", 0, "forward");
    if (b.may_split(s)) add("_merge", "merge<attention::Config, true>");
  }
  return writer.finish();
}

}  // namespace ck_jit::codegen::attention
