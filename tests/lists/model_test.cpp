#include <fmt/format.h>
#include <unistd.h>

#include <filesystem>
#include <fstream>

#include "codegen/gemm/operation.hpp"
#include "codegen/gemm/problem_text.hpp"
#include "tests/lists/reading.hpp"

namespace ck_jit::tools {
namespace {

using testing::Contains;
using testing::IsSupersetOf;

const std::string kLlama = R"("hidden_size": 4096, "intermediate_size": 14336, "vocab_size": 128256,
    "num_attention_heads": 32, "num_key_value_heads": 8, "torch_dtype": "bfloat16")";

std::string config(const std::string& type, const std::string& rest) {
  return fmt::format("{{\n\"model_type\": \"{}\", {}}}", type, rest);
}

ReadOptions options(std::int64_t ranks = 1, bool training = false) {
  return {{}, {"1..8192", ranks, training}};
}

/// Each as "label NxK".
Texts layers(const std::string& content, std::int64_t ranks = 1) {
  Texts texts;
  for (const ListedProblem& x : read_text(content, options(ranks)).problems) {
    texts.push_back(fmt::format("{} {}x{}{}", x.label, as_gemm(*x.problem)->n,
                                as_gemm(*x.problem)->k,
                                as_gemm(*x.problem)->epilogue.empty() ? "" : " bias"));
  }
  return texts;
}

std::string first_layer(const std::string& quantisation, const char* target = "gfx942") {
  const std::string content =
      config("llama", kLlama + ", \"quantization_config\": " + quantisation);
  const Texts problems = problems_in(content, options(), target);
  EXPECT_EQ(problems.back(), "m=1..8192; n=128256; k=4096; dtype=bf16; layout=rcr");
  return problems.front().substr(sizeof("m=1..8192; n=6144; k=4096;"));
}

TEST(Model, ListsLlamasLayersFusedAndSeparate) {
  EXPECT_THAT(
      layers(config("llama", kLlama)),
      ElementsAre("qkv_proj 6144x4096", "q_proj 4096x4096", "k_proj/v_proj 1024x4096",
                  "o_proj 4096x4096", "gate_up_proj 28672x4096", "gate_proj/up_proj 14336x4096",
                  "down_proj 4096x14336", "lm_head 128256x4096"));
}

TEST(Model, SplitsLayersAmongRanksAndCopiesScarceKeyHeads) {
  EXPECT_THAT(layers(config("mistral", kLlama), 16),
              IsSupersetOf({"qkv_proj 512x4096", "k_proj/v_proj 128x4096", "o_proj 4096x256",
                            "down_proj 4096x896", "lm_head 8016x4096"}));
  EXPECT_EQ(fault_in(config("llama", kLlama), options(3)),
            "in: --tp 3 does not divide the attention heads, 32");
}

TEST(Model, KnowsEachFamilysPeculiarities) {
  EXPECT_THAT(layers(config("qwen2", kLlama)),
              IsSupersetOf({"qkv_proj 6144x4096 bias", "o_proj 4096x4096"}));
  EXPECT_THAT(layers(config("qwen", kLlama)), Contains("down_proj 4096x7168"));
  EXPECT_THAT(layers(config("qwen3", kLlama + R"(, "head_dim": 64)")),
              Contains("o_proj 4096x2048"));
  EXPECT_THAT(layers(config("gemma2", kLlama)), Contains("q_proj 8192x4096"));
  EXPECT_THAT(layers(config("gemma3", R"("dtype": "bfloat16", "text_config":
                  {"model_type": "gemma3_text", "hidden_size": 2560, "intermediate_size": 10240})")),
              IsSupersetOf({"qkv_proj 4096x2560", "lm_head 262208x2560"}));
  EXPECT_THAT(layers(config("bert", kLlama)),
              IsSupersetOf({"up_proj 14336x4096 bias", "pooler 4096x4096 bias"}));
  EXPECT_THAT(
      problems_in(
          config("gpt2", R"("n_embd": 768, "n_head": 12, "n_inner": null, "vocab_size": 50257)"),
          {{{"dtype", "f16"}}, {"7"}}),
      IsSupersetOf({"m=7; n=3072; k=768; dtype=f16; layout=rrr; epilogue=acc + bias[n]",
                    "m=7; n=50257; k=768; dtype=f16; layout=rcr"}));
  EXPECT_THAT(problems_in(config("mixtral",
                                 kLlama + R"(, "num_local_experts": 8, "num_experts_per_tok": 2)"),
                          options()),
              IsSupersetOf({"m=1..8192; n=8; k=4096; dtype=bf16; layout=rcr",
                            "m=2..16384; n=28672; k=4096; dtype=bf16; layout=rcr; groups=8"}));
}

TEST(Model, GoesByTheLayersThatAConfigDescribes) {
  const ProblemList novel =
      read_text(config("novel", kLlama + R"(, "attention_bias": false)"), options());
  EXPECT_THAT(novel.remarks, ElementsAre(HasSubstr("its class is unknown")));
  const Texts open = layers(config("novel", kLlama + R"(, "attention_bias": false)"));
  EXPECT_THAT(open, IsSupersetOf({"qkv_proj 6144x4096", "down_proj 4096x14336",
                                  "down_proj 4096x14336 bias"}));
  EXPECT_THAT(open, testing::Not(Contains("qkv_proj 6144x4096 bias")));
  EXPECT_EQ(layers(config("novel", kLlama + R"(, "architectures": ["Qwen2ForCausalLM"])")),
            layers(config("qwen2", kLlama)));
  EXPECT_THAT(layers(config("glm4", kLlama)),
              IsSupersetOf({"q_proj 4096x4096 bias", "o_proj 4096x4096"}));
  EXPECT_THAT(layers(config("llama4_text", kLlama + R"(, "intermediate_size_mlp": 640,
                                           "num_local_experts": 16, "num_experts_per_tok": 1)")),
              IsSupersetOf({"down_proj 4096x640", "shared_down_proj 4096x14336",
                            "grouped_down_proj 4096x14336"}));
}

TEST(Model, ListsDeepSeekV3OnEightRanks) {
  const std::string content = config("deepseek_v3", R"("hidden_size": 7168, "vocab_size": 129280,
      "intermediate_size": 18432, "moe_intermediate_size": 2048, "num_attention_heads": 128,
      "q_lora_rank": 1536, "kv_lora_rank": 512, "qk_nope_head_dim": 128, "qk_rope_head_dim": 64,
      "v_head_dim": 128, "n_routed_experts": 256, "n_shared_experts": 1, "num_experts_per_tok": 8,
      "torch_dtype": "bfloat16")");
  EXPECT_THAT(
      layers(content, 8),
      IsSupersetOf({"qkv_a_proj 2112x7168", "q_a_proj 1536x7168", "kv_a_proj 576x7168",
                    "q_b_proj 3072x1536", "kv_b_proj 4096x512", "o_proj 7168x2048",
                    "gate_up_proj 4608x7168", "shared_down_proj 7168x256",
                    "grouped_gate_up_proj 512x7168", "router 256x7168", "lm_head 16160x7168"}));
}

TEST(Model, FollowsTheQuantisation) {
  const std::string blocks = R"({"quant_method": "fp8", "weight_block_size": [128, 128]})";
  const std::string scales = "; layout=rcr; out_dtype=bf16; a_scale=group:128; b_scale=block:128";
  EXPECT_EQ(first_layer(blocks), "dtype=f8e4m3fnuz" + scales);
  EXPECT_EQ(first_layer(blocks, "gfx950"), "dtype=f8e4m3" + scales);
  EXPECT_EQ(first_layer(R"({"quant_method": "awq", "bits": 4, "group_size": 64})"),
            "dtype=bf16; layout=rcr; b_dtype=u4; b_scale=group:64:bf16:r:zeros");
  EXPECT_EQ(first_layer(R"({"quant_method": "compressed-tensors", "config_groups": {"g": {
                "weights": {"num_bits": 8, "type": "int", "strategy": "channel"},
                "input_activations": {"num_bits": 8, "strategy": "token"}}}})"),
            "dtype=i8; layout=rcr; out_dtype=bf16; a_scale=channel; b_scale=channel");
}

std::string quantised(const std::string& settings) {
  return config("llama", kLlama + ", \"quantization_config\": " + settings);
}

/// The types and scales of the layer with this label, in each of its forms.
Texts forms_in(const ProblemList& list, const std::string& label = "qkv_proj") {
  Texts forms;
  for (const ListedProblem& x : list.problems) {
    const std::string text = codegen::to_text(*x.problem);
    if (x.label == label) forms.push_back(text.substr(text.find("dtype=")));
  }
  return forms;
}

/// Reads a model's folder that has one more file beside its config.
ProblemList read_folder(const std::string& content, const char* name, const std::string& settings) {
  const std::filesystem::path folder = fmt::format("{}model-{}", testing::TempDir(), getpid());
  std::filesystem::create_directory(folder);
  const auto remove = [](const auto* path) { std::filesystem::remove_all(*path); };
  const std::unique_ptr<const std::filesystem::path, decltype(remove)> remover(&folder, remove);
  std::ofstream(folder / "config.json") << content;
  std::ofstream(folder / name) << settings;
  return read_problems({folder.string()}, options());
}

const std::string kPlain = "dtype=bf16; layout=rcr";
const std::string kFp8 = "dtype=f8e4m3; layout=rcr; out_dtype=bf16; ";

Texts modelopt_forms(const std::string& settings,
                     const std::string& content = config("llama", kLlama)) {
  return forms_in(
      read_folder(content, "hf_quant_config.json",
                  R"({"producer": {"name": "modelopt"}, "quantization": {)" + settings + "}}"));
}

TEST(Model, FollowsModelOptsOwnFile) {
  for (const auto& [settings, form] : std::map<std::string, std::string>{
           {R"("FP8", "exclude_modules": ["lm_head", "*.mlp.gate"])",
            kFp8 + "a_scale=tensor; b_scale=tensor"},
           {R"("FP8_PER_CHANNEL_PER_TOKEN")", kFp8 + "a_scale=channel; b_scale=channel"},
           {R"("fp8_pb_wo")", kFp8 + "a_scale=group:128; b_scale=block:128"},
           {R"("W8A8_SQ_PER_CHANNEL")",
            "dtype=i8; layout=rcr; out_dtype=bf16; a_scale=tensor; b_scale=channel"},
           {R"("W8A16")", kPlain + "; b_dtype=i8; b_scale=channel:bf16"},
           {R"(null, "kv_cache_quant_algo": "FP8")", kPlain}}) {
    EXPECT_THAT(modelopt_forms("\"quant_algo\": " + settings), ElementsAre(form)) << settings;
  }
  EXPECT_THAT(
      modelopt_forms(R"("quant_algo": "W4A16_AWQ", "group_size": 64)",
                     quantised(R"({"quant_method": "modelopt", "quant_algo": "W4A16_AWQ"})")),
      ElementsAre(kPlain + "; b_dtype=u4; b_scale=group:64:bf16"));
  for (
      const char* settings :
      {R"("quant_algo": "FP8", "exclude_modules": ["model.layers.0*"])",
       R"("quant_algo": "MIXED_PRECISION", "quantized_layers": {"a.0.b": {"quant_algo": "FP8"}})"}) {
    EXPECT_THAT(modelopt_forms(settings),
                ElementsAre(kPlain, kFp8 + "a_scale=tensor; b_scale=tensor"));
  }
  EXPECT_THAT(
      [] { modelopt_forms(R"("quant_algo": "W4A8_AWQ")"); },
      testing::ThrowsMessage<Error>(HasSubstr("hf_quant_config.json: the quant_algo 'W4A8_AWQ'")));
  EXPECT_THAT([] { modelopt_forms("\n,"); },
              testing::ThrowsMessage<Error>(HasSubstr("hf_quant_config.json:2: this is not JSON")));
}

TEST(Model, FollowsTheFilesOfGptqAndAwq) {
  const std::string plain = config("llama", kLlama);
  EXPECT_THAT(forms_in(read_folder(plain, "quantize_config.json",
                                   R"({"bits": 8, "group_size": 32, "sym": false})")),
              ElementsAre(kPlain + "; b_dtype=i8; b_scale=group:32:bf16:r:zeros"));
  EXPECT_THAT(forms_in(read_folder(plain, "quant_config.json",
                                   R"({"w_bit": 4, "q_group_size": 64, "version": "GEMM"})")),
              ElementsAre(kPlain + "; b_dtype=u4; b_scale=group:64:bf16:r:zeros"));
}

TEST(Model, KnowsTheKeysThatTransformersSaves) {
  const auto awq = [](const std::string& format) {
    return quantised(R"({"quant_method": "awq", "bits": 4, "zero_point": true, "sym": true,
                         "act_group_aware": true, "damp_percent": 0.1, "format": ")" +
                     format + "\"}");
  };
  EXPECT_THAT(read_text(awq("gemm"), options()).remarks, testing::IsEmpty());
  EXPECT_THAT(fault_in(awq("gemv"), options()), HasSubstr("the format 'gemv'"));
  EXPECT_THAT(
      forms_in(read_text(quantised(R"({"quant_method": "fp8", "dequantize": true})"), options())),
      Contains(kPlain));
  EXPECT_THAT(fault_in(quantised(R"({"quant_method": "compressed-tensors", "format": "lut-b"})"),
                       options()),
              HasSubstr("the format 'lut-b'"));
}

TEST(Model, FollowsSettingsForSomeLayers) {
  const ProblemList list = read_text(
      quantised(R"({"quant_method": "gptq", "bits": 4, "sym": false, "lm_head": true, "novel": 1,
                    "dynamic": {"+:.*\\.3\\..*": {"bits": 8}, "-:.*\\.0\\..*": {}}})"),
      options());
  const Texts forms = {kPlain, kPlain + "; b_dtype=u4; b_scale=group:128:bf16:r:zeros",
                       kPlain + "; b_dtype=i8; b_scale=group:128:bf16:r:zeros"};
  EXPECT_EQ(forms_in(list), forms);
  EXPECT_EQ(forms_in(list, "lm_head"), forms);
  EXPECT_THAT(list.remarks, ElementsAre(HasSubstr("'novel'")));
}

std::string compressed(const std::string& group) {
  return quantised(R"({"quant_method": "compressed-tensors", "config_groups": {"g": {)" + group +
                   "}}}");
}

TEST(Model, FollowsCompressedTensorsTargetsAndBlocks) {
  EXPECT_THAT(forms_in(read_text(compressed(R"("targets": ["re:.*mlp.*"], "weights": {"num_bits": 8,
                  "type": "float", "strategy": "block", "block_structure": [128, 128]})"),
                                 options())),
              ElementsAre(kPlain, kPlain + "; b_dtype=f8e4m3; b_scale=block:128:bf16"));
}

std::string quark(const std::string& scheme) {
  return quantised(R"({"quant_method": "quark", "exclude": ["lm_head"], "global_quant_config": {)" +
                   scheme + "}}");
}

Texts forms_of(const std::string& content, const std::string& label = "qkv_proj") {
  return forms_in(read_text(content, options()), label);
}

const std::string kMxWeights = kPlain + "; b_dtype=f4e2m1; b_scale=group:32:f8e8m0";

TEST(Model, FollowsQuark) {
  EXPECT_THAT(forms_of(quark(R"("weight": {"dtype": "fp8_e4m3", "qscheme": "per_channel"},
                                "input_tensors": {"dtype": "fp8_e4m3", "qscheme": "per_tensor"})")),
              ElementsAre(kFp8 + "a_scale=tensor; b_scale=channel"));
  EXPECT_THAT(forms_of(quark(R"("input_tensors": null, "weight":
                  {"dtype": "uint4", "qscheme": "per_group", "group_size": 64, "symmetric": false})")),
              ElementsAre(kPlain + "; b_dtype=u4; b_scale=group:64:bf16:r:zeros"));
  const std::string mx =
      R"({"dtype": "fp4", "qscheme": "per_group", "group_size": 32, "scale_format": "e8m0"})";
  EXPECT_THAT(forms_of(quark("\"weight\": " + mx + ", \"input_tensors\": " + mx)),
              ElementsAre(kMxWeights, HasSubstr("a_scale=group:32:f8e8m0")));
}

TEST(Model, FollowsFourBitFloats) {
  const auto nvfp4 = ElementsAre(kPlain + "; b_dtype=f4e2m1; b_scale=group:16:f8e4m3",
                                 HasSubstr("a_scale=group:16:f8e4m3"));
  EXPECT_THAT(modelopt_forms(R"("quant_algo": "NVFP4", "group_size": 16)"), nvfp4);
  EXPECT_THAT(forms_of(compressed(R"("weights": {"num_bits": 4, "type": "float", "group_size": 16},
                                     "input_activations": {"num_bits": 4, "type": "float"})")),
              nvfp4);
  const std::string gpt_oss = config("gpt_oss", kLlama + R"(, "num_local_experts": 32,
      "num_experts_per_tok": 4, "quantization_config": {"quant_method": "mxfp4"})");
  EXPECT_THAT(forms_of(gpt_oss), ElementsAre(kPlain + "; epilogue=acc + bias[n]"));
  EXPECT_THAT(
      forms_of(gpt_oss, "grouped_down_proj"),
      ElementsAre(kPlain +
                  "; b_dtype=f4e2m1; epilogue=acc + bias[n]; b_scale=group:32:f8e8m0; groups=32"));
}

TEST(Model, RefusesSchemesThatItCannotRunByName) {
  for (
      const auto& [content, name] : std::map<std::string, std::string>{
          {compressed(R"("weights": {"num_bits": 6, "type": "float", "group_size": 32})"),
           "6 bits"},
          {compressed(
               R"("weights": {"num_bits": 8}, "input_activations": {"num_bits": 8, "symmetric": false})"),
           "symmetric"},
          {quark(R"("weight": {"dtype": "fp6_e3m2"})"), "fp6_e3m2"},
          {quantised(R"({"quant_method": "fp8", "fmt": "e2m1"})"), "e2m1"},
          {quantised(R"({"quant_method": "awq", "bits": 4, "version": "gemv"})"), "gemv"},
          {quantised(R"({"quant_method": "modelopt", "quant_algo": "W4A8_AWQ"})"), "W4A8_AWQ"},
          {config("llama", kLlama + R"(, "quantization": {"bits": 4})"), "MLX"}}) {
    EXPECT_THAT(fault_in(content, options()), HasSubstr(name));
  }
}

TEST(Model, AddsBothGradients) {
  EXPECT_THAT(problems_in(config("llama", kLlama), options(1, true)),
              IsSupersetOf({"m=1..8192; n=4096; k=6144; dtype=bf16; layout=rrr",
                            "m=6144; n=4096; k=1..8192; dtype=bf16; layout=crr"}));
}

TEST(Model, RefusesWhatItDoesNotKnowByName) {
  EXPECT_THAT(fault_in(config("mamba", R"("architectures": ["MambaForCausalLM"])"), options()),
              testing::AllOf(HasSubstr("'mamba'"), HasSubstr("ck-jit-warm --trace")));
  EXPECT_THAT(fault_in(config("novel", kLlama + R"(, "mamba_d_state": 16)"), options()),
              HasSubstr("'mamba_d_state' belongs to layers of an unknown kind"));
  EXPECT_THAT(
      fault_in(config("llama", kLlama + R"(, "quantization_config": {"quant_method": "hqq"})"),
               options()),
      HasSubstr("'hqq' is unknown"));
  EXPECT_THAT(fault_in(config("llama", kLlama)), HasSubstr("--tokens"));
  EXPECT_THAT(fault_in(config("llama", R"("x": 1)"), options()),
              HasSubstr("hidden_size is missing"));
}

}  // namespace
}  // namespace ck_jit::tools
