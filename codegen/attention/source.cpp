#include "codegen/attention/source.hpp"

#include "codegen/attention/expression_source.hpp"
#include "codegen/common/dtype.hpp"
#include "codegen/common/source.hpp"
#include "templates/attention/params.hpp"

namespace ck_jit::codegen::attention {
namespace {

std::string config_of(const Signature& s, const Blueprint& b) {
  return fmt::format(R"(struct Config {{
  static constexpr Type kType = Type::{}, kKvType = Type::{};
  static constexpr u32 kHeadDim = {}, kValueDim = {}, kPageSize = {};
  static constexpr bool kSplitCache = {}, kDropout = {};
  static constexpr bool kBackward = {}, kGeneric = {}, kSplits = {};
{}}};
)",
                     name_of(s.dtype), name_of(s.kv_dtype), s.head_dim, s.v_head_dim, s.page_size,
                     s.split_cache, s.dropout, s.is_backward(), b.generic, b.may_split(s),
                     expression_members(s));
}

std::string pass_config(const Tiling& t, bool owns_keys) {
  return fmt::format(R"(
struct {} : Config {{
  using Mma = Instruction;
  static constexpr bool kOwnsKeys = {}, kHolds = {};
  static constexpr u32 kThreads = {}, kRows = {}, kWaveRows = {}, kWavesN = {}, kTokens = {};
  static constexpr u32 kDepth = {}, kHeadPanel = {}, kValuePanel = {};
  static constexpr u32 kBufferBytes = {}, kLdsBytes = {};
}};
)",
                     owns_keys ? "OfKeys" : "OfQueries", owns_keys, t.holds, t.threads, t.rows(),
                     t.wave_rows, t.waves_n, t.tokens, t.depth, t.head_panel, t.value_panel,
                     t.buffer_bytes, t.lds_bytes);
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
  std::string configs = config_of(s, b);
  if (!s.is_merge())
    configs += mma_source("Instruction", *b.passes[0].instruction, target.hardware);
  for (std::size_t i = 0; i < b.passes.size(); ++i) configs += pass_config(b.passes[i], i == 1);
  writer.declare(
      fmt::format("namespace attention {{\n\n{}\n}}  // namespace attention\n", configs));

  const auto add = [&](std::string_view name, int threads, int waves, std::string_view function) {
    writer.add_entry(fmt::format("ck_jit_attention{}", name), threads, waves, "attention::Params",
                     fmt::format("attention::{}", function));
  };
  // Since CDNA 2 one wave may take all 512 registers, and so keep a second off its SIMD.
  const Isa isa = target.hardware.isa;
  const int waves = is_cdna(isa) && isa != Isa::cdna1 ? 2 : 1;
  constexpr int kThreads = device::attention::kPlainThreads;
  if (s.is_merge()) {
    add("_merge", kThreads, 1, "merge<attention::Config, false>");
  } else if (s.is_backward()) {
    add("_dq", b.passes[0].threads, waves, "query_gradients<attention::OfQueries>");
    add("_dkv", b.passes[1].threads, waves, "key_gradients<attention::OfKeys>");
    add("_dsinks", kThreads, 1, "sink_gradients<attention::Config>");
  } else {
    add("", b.passes[0].threads, waves, "forward<attention::OfQueries>");
    if (b.may_split(s)) add("_merge", kThreads, 1, "merge<attention::Config, true>");
  }
  return writer.finish();
}

}  // namespace ck_jit::codegen::attention
