// The linear layers that a config describes. Attention and the first half of an MLP are split among
// the ranks by their outputs, the second half by its inputs.
#include <algorithm>

#include "codegen/common/errors.hpp"
#include "codegen/gemm/problem.hpp"
#include "tools/lists/model.hpp"
#include "tools/lists/text.hpp"

namespace ck_jit::tools {
namespace {

using std::int64_t;
using Text = std::string_view;

// The names that configs have for one setting.
constexpr Text kHidden = "hidden_size n_embd", kHeads = "num_attention_heads n_head";
constexpr Text kHeadSize = "head_dim kv_channels", kWidth = "intermediate_size n_inner";
constexpr Text kExperts = "num_local_experts n_routed_experts num_experts moe_num_experts";
constexpr Text kTopk = "num_experts_per_tok num_experts_per_token moe_topk moe_k";
constexpr Text kShared = "n_shared_experts num_shared_experts moe_num_shared_experts";
constexpr Text kSharedWidth = "shared_expert_intermediate_size shared_intermediate_size";

constexpr Text kOtherSizes =
    "num_key_value_heads vocab_size intermediate_size_mlp moe_intermediate_size q_lora_rank "
    "kv_lora_rank qk_nope_head_dim qk_rope_head_dim qk_head_dim v_head_dim rotary_dim "
    "attention_chunk_size sliding_window_size num_expert_group dim_model_base";

/// Whether the setting may be a size of some layer.
bool is_size(const Settings& config, const std::string& key) {
  const std::string value = config.text(key);
  if (!starts_with_digit(value) || value == "0" || contains(value, ".")) return false;
  const std::vector<Text> words = words_of(key, "_");
  return std::any_of(words.begin(), words.end(), [](Text word) {
    return is_one_of(word, {"size", "dim", "rank", "heads", "width", "state", "conv", "kernel",
                            "experts", "expert", "groups", "inner", "mult", "codebooks", "d"});
  });
}

/// Of a class that is not known, all must be a transformer's decoder.
void check_is_described(const Settings& config) {
  const std::string read = fmt::format(" {} {} {} {} {} {} {} {} {} ", kHidden, kHeads, kHeadSize,
                                       kWidth, kExperts, kTopk, kShared, kSharedWidth, kOtherSizes);
  for (const std::string& key : config.keys()) {
    if (is_size(config, key) && !contains(read, " " + key + " "))
      throw UnknownLayers{
          fmt::format("its {} belongs to layers of an unknown kind", in_quotes(key))};
  }
  const bool has_odd_heads =
      config.text("kv_lora_rank").empty() && !config.text("v_head_dim").empty();
  if (has_odd_heads || config.text("gating") == "true" || !config.holders_of("head_dim").empty() ||
      !config.holders_of("hidden_size").empty()) {
    throw UnknownLayers{"its attention has further parts"};
  }
  for (const std::string& type : config.inside("layer_types").values()) {
    if (!is_one_of(type, {"full_attention", "sliding_attention", "chunked_attention"}))
      throw UnknownLayers{fmt::format("it has layers of the type {}", in_quotes(type))};
  }
  if (config.flag("is_encoder_decoder") ||
      (config.text("rms_norm_eps").empty() && config.text("num_key_value_heads").empty())) {
    throw UnknownLayers{"it does not describe a transformer's decoder"};
  }
}

class Model {
 public:
  /// `usual_bias` stands for each bias that the config does not mention.
  Model(const Settings& config, int64_t ranks, bool usual_bias)
      : c_(config), ranks_(ranks), hidden_(size(kHidden)), bias_(flag("use_bias", usual_bias)) {}

  std::vector<Layer> layers() && {
    has("kv_lora_rank") ? latent_attention() : attention();
    feed_forward();
    for (Layer& layer : layers_) layer.inputs_first |= c_.flag("_inputs_first");
    if (c_.flag("_pooler")) add("pooler", hidden_, hidden_, true).quantisable = false;
    head();
    return std::move(layers_);
  }

 private:
  /// The first of these keys that has a value other than 0.
  std::string key_among(Text keys) const {
    for (const Text key : words_of(keys, " ")) {
      if (!is_one_of(c_.text(std::string(key)), {"", "0"})) return std::string(key);
    }
    return {};
  }
  bool has(Text keys) const { return !key_among(keys).empty(); }

  int64_t size(Text keys, int64_t otherwise = 0) const {
    if (has(keys)) return c_.size(key_among(keys));
    if (otherwise > 0) return otherwise;
    throw UnknownLayers{fmt::format("{} is missing", words_of(keys, " ").front())};
  }

  bool flag(Text keys, bool otherwise) const {
    for (const Text key : words_of(keys, " ")) {
      if (!c_.text(std::string(key)).empty()) return c_.flag(std::string(key));
    }
    return otherwise;
  }

  int64_t share(const char* what, int64_t whole) const {
    if (whole % ranks_ != 0) reject("--tp {} does not divide the {}, {}", ranks_, what, whole);
    return whole / ranks_;
  }

  Layer& add(std::string name, int64_t inputs, int64_t outputs, bool bias = false) {
    return layers_.emplace_back(Layer{std::move(name), inputs, outputs, bias});
  }

  /// The ranks' results are summed, so only one of them adds the bias.
  void add_summed(const std::string& name, int64_t inputs, bool bias) {
    add(name, inputs, hidden_, bias);
    if (bias && ranks_ > 1) add(name, inputs, hidden_);
  }

  void attention() {
    const int64_t heads = size(kHeads), kv_heads = size("num_key_value_heads", heads);
    const int64_t head_size = size(kHeadSize, hidden_ / heads);
    const int64_t q = share("attention heads", heads) * head_size;
    // With more ranks than key heads, several ranks hold a copy of one.
    const int64_t kv = (ranks_ % kv_heads == 0 ? 1 : share("key heads", kv_heads)) * head_size;
    const bool bias = flag("qkv_bias use_qkv_bias attention_bias", bias_);
    add("qkv_proj", hidden_, q + 2 * kv, bias);
    add("q_proj", hidden_, q, bias);
    add("k_proj/v_proj", hidden_, kv, bias);
    add_summed("o_proj", q, flag("attention_out_bias attention_bias", bias_));
  }

  void latent_attention() {
    const int64_t heads = share("attention heads", size(kHeads));
    const int64_t plain = size("qk_nope_head_dim"), rotary = size("qk_rope_head_dim");
    const int64_t value = size("v_head_dim"), kv_rank = size("kv_lora_rank");
    const bool bias = c_.flag("attention_bias");
    if (has("q_lora_rank")) {
      const int64_t q_rank = size("q_lora_rank");
      add("qkv_a_proj", hidden_, q_rank + kv_rank + rotary, bias);
      add("q_a_proj", hidden_, q_rank, bias);
      add("q_b_proj", q_rank, heads * (plain + rotary));
    } else {
      add("q_proj", hidden_, heads * (plain + rotary));
    }
    add("kv_a_proj", hidden_, kv_rank + rotary, bias);
    add("kv_b_proj", kv_rank, heads * (plain + value));
    add_summed("o_proj", heads * value, bias);
  }

  /// A gated one's layers include a plain one's, so it is the safe reading.
  void mlp(const std::string& prefix, int64_t width, bool bias) {
    const int64_t part = share("MLP's width", width);
    const bool is_gated = flag("_gated", true);
    if (is_gated) add(prefix + "gate_up_proj", hidden_, 2 * part, bias);
    add(prefix + (is_gated ? "gate_proj/up_proj" : "up_proj"), hidden_, part, bias);
    add_summed(prefix + "down_proj", part, bias);
  }

  void feed_forward() {
    const bool bias = flag("mlp_bias", bias_);
    if (!has(kExperts)) {
      const int64_t width = size(kWidth, has("n_embd") ? 4 * hidden_ : 0);
      return mlp("", c_.flag("_counts_gate") ? width / 2 : width, bias);
    }

    // Where experts have a width of their own, some layers may be dense. Qwen's configs say if none
    // is.
    const bool all_sparse =
        c_.text("decoder_sparse_step") == "1" && c_.inside("mlp_only_layers").values().empty();
    if (has("intermediate_size_mlp") || (has("moe_intermediate_size") && !all_sparse))
      mlp("", size(has("intermediate_size_mlp") ? "intermediate_size_mlp" : kWidth), bias);
    const int64_t expert_width =
        size(has("moe_intermediate_size") ? "moe_intermediate_size" : kWidth);
    if (has(kShared) || has(kSharedWidth))
      mlp("shared_", size(kSharedWidth, expert_width * size(kShared, 1)), bias);
    if (has("shared_expert_intermediate_size"))
      add("shared_expert_gate", hidden_, 1).quantisable = false;
    experts(expert_width);
  }

  /// One expert at a time, and all of them in one launch.
  void experts(int64_t width) {
    const int64_t count = size(kExperts);
    const bool bias = c_.flag("_expert_bias");
    add("router", hidden_, count, bias).quantisable = false;
    if (c_.flag("_f32_router")) {
      Layer& router = add("router", hidden_, count);
      router.quantisable = false, router.in_f32 = true;
    }
    for (const bool is_grouped : {false, true}) {
      const std::size_t first = layers_.size();
      mlp(is_grouped ? "grouped_" : "expert_", width, bias);
      for (std::size_t i = first; i < layers_.size(); ++i) {
        layers_[i].is_expert = true;
        if (is_grouped) layers_[i].experts = count, layers_[i].experts_per_token = size(kTopk);
      }
    }
  }

  /// Inference servers pad the vocabulary to a multiple of 64 before they split it.
  void head() {
    const int64_t vocabulary = size("vocab_size"), padded = codegen::round_up(vocabulary, 64);
    const bool bias = c_.flag("lm_head_bias");
    add("lm_head", hidden_, codegen::ceil_div(vocabulary, ranks_), bias).quantisable = false;
    if (padded == vocabulary || padded % ranks_ != 0) return;
    add("lm_head_padded", hidden_, padded / ranks_, bias).quantisable = false;
  }

  const Settings& c_;
  int64_t ranks_, hidden_;
  bool bias_;
  std::vector<Layer> layers_;
};

}  // namespace

Layers layers_of(Config config, int64_t ranks) {
  const bool is_familiar = add_implied_settings(config);
  const Settings settings(config);
  if (!is_familiar) check_is_described(settings);
  std::vector<Layer> layers = Model(settings, ranks, false).layers();
  if (!is_familiar) {
    for (Layer& layer : Model(settings, ranks, true).layers()) layers.push_back(std::move(layer));
  }
  return {std::move(layers), is_familiar};
}

}  // namespace ck_jit::tools
