// What a model's code decides, and its config therefore leaves out. It is written as the settings
// that other configs have for it; those that none has start with an underscore.
#include "tools/lists/model.hpp"
#include "tools/lists/text.hpp"

namespace ck_jit::tools {
namespace {

using Text = std::string_view;

struct Implied {
  Text classes, settings;
};

constexpr Implied kImplied[] = {
    {"llama mistral ministral mixtral phi3 phimoe granite granitemoe granitemoeshared cohere "
     "cohere2 olmo olmo2 olmo3 olmoe smollm3",
     ""},
    {"qwen", "qkv_bias=true kv_channels=128 _counts_gate=true"},
    {"qwen2 qwen2moe qwen2vl qwen25vl", "qkv_bias=true decoder_sparse_step=1"},
    {"qwen3 qwen3vl", "head_dim=128"},
    {"qwen3moe qwen3vlmoe", "decoder_sparse_step=1"},
    {"gemma gemma2", "head_dim=256 _gated=true"},
    // Inside a multimodal config, whatever has its default value is left out.
    {"gemma3",
     "head_dim=256 _gated=true hidden_size=2304 intermediate_size=9216 num_attention_heads=8 "
     "num_key_value_heads=4 vocab_size=262208"},
    {"deepseekv2 deepseekv3", "_f32_router=true"},
    {"glm glm4", "attention_bias=true attention_out_bias=false"},
    {"glm4moe", "attention_out_bias=false _f32_router=true"},
    {"gptoss", "attention_bias=true _expert_bias=true"},
    {"llama4", "n_shared_experts=1"},
    {"phi", "use_bias=true lm_head_bias=true _gated=false"},
    {"starcoder2", "use_bias=true _gated=false"},
    {"gptneox", "attention_bias=true mlp_bias=true _gated=false"},
    {"gpt2", "use_bias=true _gated=false _inputs_first=true"},
    {"bert roberta xlmroberta", "use_bias=true lm_head_bias=true _gated=false _pooler=true"},
};

/// "Gemma3ForCausalLM" and "gemma3_text" give "gemma3".
std::string stem_of(Text name) {
  name = name.substr(0, name.find("For"));
  for (const Text suffix : {"LMHeadModel", "Model", "_text"}) drop_suffix(name, suffix);
  std::string stem;
  for (const Text part : words_of(name, "_- ")) stem += lower_case(part);
  return stem;
}

}  // namespace

bool add_implied_settings(Config& config) {
  for (const char* key : {"model_type", "architectures.0"}) {
    const std::string stem = stem_of(Settings(config).text(key));
    for (const auto& [classes, settings] : kImplied) {
      if (!contains(" " + std::string(classes) + " ", " " + stem + " ")) continue;
      for (const Text setting : words_of(settings, " ")) {
        const std::size_t equals = setting.find('=');
        std::string& value = config[std::string(setting.substr(0, equals))];
        if (value.empty()) value = setting.substr(equals + 1);
      }
      return true;
    }
  }
  return false;
}

}  // namespace ck_jit::tools
