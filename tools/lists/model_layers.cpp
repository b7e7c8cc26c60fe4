// The layers of each family. Attention and the first half of an MLP are split among the ranks by
// their outputs, the second half by its inputs.
#include <algorithm>

#include "codegen/common/errors.hpp"
#include "codegen/gemm/problem.hpp"
#include "tools/lists/model.hpp"
#include "tools/lists/text.hpp"

namespace ck_jit::tools {
namespace {

using std::int64_t;

struct Attention {
  int64_t heads = 0, kv_heads = 0, head_size = 0;
  bool qkv_bias = false, output_bias = false;
};

class Model {
 public:
  Model(const Settings& config, int64_t ranks) : c_(config), ranks_(ranks) {}

  std::vector<Layer> layers() && { return std::move(layers_); }

  void llama() {
    attention(standard_attention());
    gated_mlp("", c_.size("intermediate_size"), c_.flag("mlp_bias"));
    head();
  }

  void mixtral() {
    attention(standard_attention());
    experts(c_.size("num_local_experts"), c_.size("intermediate_size"));
    head();
  }

  void qwen() {
    Attention a = standard_attention(c_.size("kv_channels", 128));
    a.qkv_bias = true;
    attention(a);
    // Its intermediate_size counts the gate's outputs too.
    gated_mlp("", c_.size("intermediate_size") / 2);
    head();
  }

  void qwen2() {
    Attention a = standard_attention();
    a.qkv_bias = c_.flag("qkv_bias", true);
    attention(a);
    qwen_mlp();
  }

  void qwen3() {
    attention(standard_attention(is_sparse() ? 0 : 128));
    qwen_mlp();
  }

  void gemma() {
    attention(standard_attention(256));
    gated_mlp("", c_.size("intermediate_size"));
    head();
  }

  /// Inside a multimodal config, whatever has its class's default value is left out.
  void gemma3() {
    hidden_ = c_.size("hidden_size", 2304);
    const bool bias = c_.flag("attention_bias");
    attention({c_.size("num_attention_heads", 8), c_.size("num_key_value_heads", 4),
               c_.size("head_dim", 256), bias, bias});
    gated_mlp("", c_.size("intermediate_size", 9216));
    head(c_.size("vocab_size", 262208));
  }

  void gpt2() {
    hidden_ = c_.size("n_embd");
    const int64_t heads = c_.size("n_head");
    attention({heads, heads, hidden_ / heads, true, true});
    plain_mlp(c_.size("n_inner", 4 * hidden_));
    for (Layer& layer : layers_) layer.inputs_first = true;
    head();
  }

  void bert() {
    Attention a = standard_attention();
    a.qkv_bias = a.output_bias = true;
    attention(a);
    plain_mlp(c_.size("intermediate_size"));
    add("pooler", hidden_, hidden_, true).quantisable = false;
    head(c_.size("vocab_size"), true);
  }

  void deepseek() {
    hidden_ = c_.size("hidden_size");
    latent_attention();
    gated_mlp("", c_.size("intermediate_size"));
    const int64_t width = c_.size("moe_intermediate_size");
    if (is_positive("n_shared_experts")) gated_mlp("shared_", width * c_.size("n_shared_experts"));
    experts(c_.size("n_routed_experts"), width);
    Layer& router = add("router", hidden_, c_.size("n_routed_experts"));
    router.quantisable = false, router.in_f32 = true;
    head();
  }

 private:
  bool is_positive(const std::string& key) const { return !is_one_of(c_.text(key), {"", "0"}); }
  bool is_sparse() const { return is_positive("num_experts"); }

  int64_t share(const char* what, int64_t size) const {
    if (size % ranks_ != 0) reject("--tp {} does not divide the {}, {}", ranks_, what, size);
    return size / ranks_;
  }

  Layer& add(std::string name, int64_t inputs, int64_t outputs, bool bias = false) {
    return layers_.emplace_back(Layer{std::move(name), inputs, outputs, bias});
  }

  /// The ranks' results are summed, so only one of them adds the bias.
  void add_summed(const std::string& name, int64_t inputs, bool bias) {
    add(name, inputs, hidden_, bias);
    if (bias && ranks_ > 1) add(name, inputs, hidden_);
  }

  Attention standard_attention(int64_t usual_head_size = 0) {
    hidden_ = c_.size("hidden_size");
    const int64_t heads = c_.size("num_attention_heads");
    const bool bias = c_.flag("attention_bias");
    return {heads, c_.size("num_key_value_heads", heads),
            c_.size("head_dim", usual_head_size != 0 ? usual_head_size : hidden_ / heads), bias,
            bias};
  }

  void attention(const Attention& a) {
    const int64_t q = share("attention heads", a.heads) * a.head_size;
    // With more ranks than key heads, several ranks hold a copy of one.
    const int64_t kv =
        (ranks_ % a.kv_heads == 0 ? 1 : share("key heads", a.kv_heads)) * a.head_size;
    add("qkv_proj", hidden_, q + 2 * kv, a.qkv_bias);
    add("q_proj", hidden_, q, a.qkv_bias);
    add("k_proj/v_proj", hidden_, kv, a.qkv_bias);
    add_summed("o_proj", q, a.output_bias);
  }

  void latent_attention() {
    const int64_t heads = share("attention heads", c_.size("num_attention_heads"));
    const int64_t plain = c_.size("qk_nope_head_dim"), rotary = c_.size("qk_rope_head_dim");
    const int64_t value = c_.size("v_head_dim"), kv_rank = c_.size("kv_lora_rank");
    if (is_positive("q_lora_rank")) {
      const int64_t q_rank = c_.size("q_lora_rank");
      add("qkv_a_proj", hidden_, q_rank + kv_rank + rotary);
      add("q_a_proj", hidden_, q_rank);
      add("q_b_proj", q_rank, heads * (plain + rotary));
    } else {
      add("q_proj", hidden_, heads * (plain + rotary));
    }
    add("kv_a_proj", hidden_, kv_rank + rotary);
    add("kv_b_proj", kv_rank, heads * (plain + value));
    add("o_proj", heads * value, hidden_);
  }

  void plain_mlp(int64_t width) {
    add("up_proj", hidden_, share("MLP's width", width), true);
    add_summed("down_proj", share("MLP's width", width), true);
  }

  void gated_mlp(const std::string& prefix, int64_t width, bool bias = false) {
    const int64_t part = share("MLP's width", width);
    add(prefix + "gate_up_proj", hidden_, 2 * part, bias);
    add(prefix + "gate_proj/up_proj", hidden_, part, bias);
    add_summed(prefix + "down_proj", part, bias);
  }

  /// One expert at a time, and all of them in one launch.
  void experts(int64_t count, int64_t width) {
    add("router", hidden_, count).quantisable = false;
    gated_mlp("expert_", width);
    const std::size_t first = layers_.size();
    gated_mlp("grouped_", width);
    for (std::size_t i = first; i < layers_.size(); ++i) {
      layers_[i].experts = count;
      layers_[i].experts_per_token = c_.size("num_experts_per_tok");
    }
  }

  void qwen_mlp() {
    const bool has_dense_layers = !is_sparse() || c_.size("decoder_sparse_step", 1) > 1 ||
                                  !c_.inside("mlp_only_layers").values().empty();
    if (has_dense_layers) gated_mlp("", c_.size("intermediate_size"));
    if (is_sparse()) experts(c_.size("num_experts"), c_.size("moe_intermediate_size"));
    if (is_positive("shared_expert_intermediate_size")) {
      gated_mlp("shared_", c_.size("shared_expert_intermediate_size"));
      add("shared_expert_gate", hidden_, 1).quantisable = false;
    }
    head();
  }

  void head() { head(c_.size("vocab_size")); }

  /// Inference servers pad the vocabulary to a multiple of 64 before they split it.
  void head(int64_t vocabulary, bool bias = false) {
    const int64_t padded = codegen::round_up(vocabulary, 64);
    add("lm_head", hidden_, codegen::ceil_div(vocabulary, ranks_), bias).quantisable = false;
    if (padded == vocabulary || padded % ranks_ != 0) return;
    add("lm_head_padded", hidden_, padded / ranks_, bias).quantisable = false;
  }

  const Settings& c_;
  int64_t ranks_, hidden_ = 0;
  std::vector<Layer> layers_;
};

struct Family {
  std::string_view model_type, architecture;
  void (Model::*describe)();
};

constexpr Family kFamilies[] = {
    {"llama", "Llama", &Model::llama},
    {"mistral", "Mistral", &Model::llama},
    {"mixtral", "Mixtral", &Model::mixtral},
    {"qwen", "QWen", &Model::qwen},
    {"qwen2", "Qwen2", &Model::qwen2},
    {"qwen2_moe", "Qwen2Moe", &Model::qwen2},
    {"qwen3", "Qwen3", &Model::qwen3},
    {"qwen3_moe", "Qwen3Moe", &Model::qwen3},
    {"gemma", "Gemma", &Model::gemma},
    {"gemma2", "Gemma2", &Model::gemma},
    {"gemma3_text", "Gemma3", &Model::gemma3},
    {"gpt2", "GPT2", &Model::gpt2},
    {"bert", "Bert", &Model::bert},
    {"roberta", "Roberta", &Model::bert},
    {"xlm-roberta", "XLMRoberta", &Model::bert},
    {"deepseek_v2", "DeepseekV2", &Model::deepseek},
    {"deepseek_v3", "DeepseekV3", &Model::deepseek},
};

bool is_class_of(std::string_view name, const Family& family) {
  return drop_prefix(name, family.architecture) &&
         (starts_with(name, "For") || is_one_of(name, {"Model", "LMHeadModel"}));
}

}  // namespace

std::vector<Layer> layers_of(const Settings& config, int64_t ranks) {
  const std::string type = lower_case(trimmed(config.text("model_type"))),
                    name = config.text("architectures.0");
  std::string known;
  for (const Family& family : kFamilies) {
    if (type.empty() ? is_class_of(name, family) : type == family.model_type) {
      Model model(config, ranks);
      (model.*family.describe)();
      return std::move(model).layers();
    }
    known.append(" ").append(family.model_type);
  }
  const std::string both = name.empty() || type.empty() ? name + type : name + " (" + type + ")";
  reject(
      "the architecture {} is unknown; give its folder after --trace, or record its problems with "
      "CK_JIT_RECORD. These are known:{}",
      in_quotes(both), known);
}

}  // namespace ck_jit::tools
