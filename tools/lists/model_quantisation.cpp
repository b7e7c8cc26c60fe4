// From a quantization_config to types and scales. "fp8" leaves the kind to the target, because
// frameworks convert a checkpoint's OCP values to FNUZ for gfx942.
#include <algorithm>

#include "codegen/common/errors.hpp"
#include "tools/lists/model.hpp"
#include "tools/lists/text.hpp"

namespace ck_jit::tools {
namespace {

using codegen::Fields;
using Text = std::string_view;

Fields both_quantised(const std::string& type, const std::string& dtype, const std::string& a_scale,
                      const std::string& b_scale) {
  return {{"dtype", type}, {"out_dtype", dtype}, {"a_scale", a_scale}, {"b_scale", b_scale}};
}

Fields weights_only(const std::string& type, const std::string& dtype, const std::string& scaling,
                    bool zero_points) {
  return {{"dtype", dtype},
          {"b_dtype", type},
          {"b_scale", fmt::format("{}:{}{}", scaling, dtype, zero_points ? ":zeros" : "")}};
}

constexpr const char *kMx = "group:32:f8e8m0", *kNvfp4 = "group:16:f8e4m3";

/// MX and NVFP4 mean the same types on every card.
Fields microscaled_weights(const std::string& type, const std::string& dtype, const char* scale) {
  return {{"dtype", dtype}, {"b_dtype", type}, {"b_scale", scale}};
}

std::string integer_type(std::int64_t bits) {
  if (bits != 4 && bits != 8) reject("weights of {} bits are not supported; 4 and 8 are", bits);
  return bits == 4 ? "u4" : "i8";
}

std::string groups_of(std::int64_t size) {
  return size == -1 ? "channel" : fmt::format("group:{}", size);
}

/// -1 stands for all of k.
std::int64_t group_size(const Settings& q, const char* key, std::int64_t otherwise = 128) {
  if (q.text(key).empty()) return otherwise;
  return q.text(key) == "-1" ? -1 : q.size(key);
}

std::int64_t block_size(const Settings& shape) {
  if (shape.size("1") != shape.size("0")) reject("blocks of scales must be square");
  return shape.size("0");
}

Fields in_blocks(std::int64_t size, const std::string& type, const std::string& dtype) {
  return both_quantised(type, dtype, groups_of(size), fmt::format("block:{}", size));
}

// How GPTQ found the weights, and which kernels a framework prefers. desc_act and the format are
// undone when the weights are packed. transformers saves these keys for AWQ too.
constexpr Text kGptqHistory =
    "desc_act act_group_aware checkpoint_format format is_marlin_format pack_dtype static_groups "
    "damp_percent damp_auto_increment true_sequential dataset tokenizer batch_size pad_token_id "
    "meta model_seqlen max_input_length block_name_to_quantize module_name_preceding_first_block "
    "cache_block_outputs use_cuda_fp16 use_exllama disable_exllama exllama_config backend "
    "model_name_or_path model_file_base_name";

/// Whether a name or pattern of modules may mean more than those that are never quantised.
bool may_name_layers(Text name) {
  if (contains(name, "proj") || contains(name, "attn") || contains(name, "expert")) return true;
  for (const Text other :
       {"lm_head", "output_layer", "embed", "norm", "router", "vision", "visual"}) {
    if (contains(name, other)) return false;
  }
  name = name.substr(0, name.find_last_not_of("$*.") + 1);
  return !drop_suffix(name, "gate");
}

class QuantisationReader {
 public:
  explicit QuantisationReader(std::string dtype) : dtype_(std::move(dtype)) {}

  Quantisation result() && { return std::move(result_); }

  void fp8(const Settings& q) {
    // A scale_fmt of ue8m0 says that the scales are powers of two.
    // modules_to_convert names embeddings.
    know(q, "fmt activation_scheme weight_block_size dequantize", "scale_fmt modules_to_convert");
    result_.partial |= q.flag("dequantize");
    const std::string type = choice(q, "fmt", {"", "e4m3", "e5m2"}) == "e5m2" ? "bf8" : "fp8";
    const std::string scheme = choice(q, "activation_scheme", {"", "static", "dynamic"});
    if (const Settings blocks = q.inside("weight_block_size"); !blocks.values().empty()) {
      if (blocks.size("0") == 1 && blocks.size("1") == 32)
        return add_microscaled("f8e4m3", kMx, "f8e4m3");
      return add(in_blocks(block_size(blocks), type, dtype_));
    }
    add(both_quantised(type, dtype_, "tensor", "tensor"));
    // Scales that are found at run time are for each token where the framework can do that.
    if (scheme != "static") add(both_quantised(type, dtype_, "channel", "tensor"));
  }

  void fbgemm_fp8(const Settings& q) {
    know(q, "", "activation_scale_ub");
    add(both_quantised("fp8", dtype_, "channel", "channel"));
  }

  void gptq(const Settings& q) {
    know(q, "bits group_size sym lm_head dynamic modules_in_block_to_quantize", kGptqHistory);
    const auto add_forms = [&](const Settings& own) {
      const std::string type = integer_type(own.size("bits", q.size("bits")));
      const std::string scaling =
          groups_of(group_size(own, "group_size", group_size(q, "group_size"))) + ":r";
      // A symmetric checkpoint stores zero points too, which a framework may pass on or drop.
      add(weights_only(type, dtype_, scaling, true));
      if (own.flag("sym", q.flag("sym", true))) add(weights_only(type, dtype_, scaling, false));
    };
    add_forms(q);
    // "dynamic" gives some layers settings of their own, or with "-:" none.
    for (const char* key : {"bits", "group_size", "sym"}) {
      for (const Settings& own : q.inside("dynamic").holders_of(key)) add_forms(own);
    }
    for (const std::string& pattern : q.inside("dynamic").keys())
      result_.partial |= starts_with(pattern, "-:");
    result_.partial |= !q.inside("modules_in_block_to_quantize").values().empty();
    result_.includes_head = q.flag("lm_head");
  }

  void awq(const Settings& q) {
    know(q, "bits w_bit group_size q_group_size zero_point version lm_head",
         fmt::format("{} sym do_fuse fuse_max_seq_len modules_to_fuse", kGptqHistory));
    for (const char* key : {"version", "format"}) choice(q, key, {"", "gemm", "marlin", "exllama"});
    const std::int64_t bits = q.size(q.text("w_bit").empty() ? "bits" : "w_bit");
    const std::int64_t size = group_size(q, "group_size", group_size(q, "q_group_size"));
    add(weights_only(integer_type(bits), dtype_, groups_of(size) + ":r",
                     q.flag("zero_point", true)));
    result_.includes_head = q.flag("lm_head");
  }

  void compressed_tensors(const Settings& q) {
    // Transforms are products of their own.
    know(q, "config_groups format sparsity_config dequantize run_compressed",
         "quantization_status global_compression_ratio transform_config version "
         "use_optimized_inference");
    check_compressed_format(q);
    result_.partial |= q.flag("dequantize") || !q.flag("run_compressed", true);
    choice(q, "sparsity_config.format", {"", "dense"});
    bool covers_all = false;
    for (const std::string& name : q.inside("config_groups").keys()) {
      const Settings group = q.inside("config_groups").inside(name);
      compressed_group(group);
      const std::vector<std::string> targets = group.inside("targets").values();
      covers_all |= targets.empty();
      for (const std::string& target : targets) {
        covers_all |= target == "Linear";
        result_.includes_head |= contains(target, "lm_head");
      }
    }
    result_.partial |= !covers_all;
  }

  /// gpt-oss's.
  void mxfp4(const Settings& q) {
    know(q, "dequantize", "");
    result_.only_experts = true, result_.partial = q.flag("dequantize");
    add_microscaled("f4e2m1", kMx, "");
  }

  void quark(const Settings& q) {
    // Rotations are products of their own.
    know(q, "global_quant_config layer_quant_config layer_type_quant_config",
         "algo_config export quant_mode softmax_quant_spec version pack_method");
    if (!q.inside("global_quant_config").inside("weight").values().empty()) {
      quark_scheme(q.inside("global_quant_config"));
    } else {
      result_.partial = true;
    }
    for (const char* key : {"layer_quant_config", "layer_type_quant_config"}) {
      for (const char* type : {"weight.dtype", "weight.0.dtype"}) {
        for (const Settings& own : q.inside(key).holders_of(type)) quark_scheme(own);
      }
    }
  }

  void modelopt(const Settings& file) {
    const bool nested = !file.inside("quantization").keys().empty();
    const Settings q = nested ? file.inside("quantization") : file;
    // config_groups repeats the algorithm, with less detail. A pre_quant_scale is applied to A
    // before the product.
    know(q, "quant_algo quantized_layers group_size has_zero_point",
         "producer config_groups pre_quant_scale lora_rank");
    if (q.keys().count("quant_algo") == 0) reject("quant_algo is missing");
    if (lower_case(q.text("quant_algo")) != "mixed_precision") return modelopt_algorithm(q);
    const std::vector<Settings> layers = q.inside("quantized_layers").holders_of("quant_algo");
    if (layers.empty()) reject("the quant_algo 'MIXED_PRECISION' needs its quantized_layers");
    for (const Settings& layer : layers) modelopt_algorithm(layer);
    result_.partial = true;
    result_.includes_head = !q.text("quantized_layers.lm_head.quant_algo").empty();
  }

 private:
  void add(Fields form) {
    if (seen_.insert(form).second) result_.forms.push_back(std::move(form));
  }

  /// A card with no instruction for them may leave the activations as they are.
  void add_microscaled(const std::string& type, const char* scale, const std::string& a_type) {
    add(microscaled_weights(type, dtype_, scale));
    if (a_type.empty()) return;
    Fields form = both_quantised(a_type, dtype_, scale, scale);
    form.emplace_back("b_dtype", type);
    add(std::move(form));
  }

  /// Reads the keys that all methods share, and notes any that is in neither list.
  void know(const Settings& q, Text understood, Text harmless) {
    constexpr Text kExclusions =
        "exclude ignore ignored_layers modules_to_not_convert exclude_modules";
    for (const Text key : words_of(kExclusions, " ")) {
      for (const std::string& name : q.inside(std::string(key)).values()) {
        result_.partial |= may_name_layers(name);
      }
    }
    const std::string known =
        fmt::format(" quant_method {} {} {} ", kExclusions, understood, harmless);
    for (const std::string& key : q.keys()) {
      if (contains(known, " " + key + " ") || starts_with(key, "kv_cache")) continue;
      if (!q.text(key).empty() || !q.inside(key).values().empty())
        result_.unknown_keys.push_back(key);
    }
  }

  static std::string choice(const Settings& q, const char* key,
                            std::initializer_list<Text> choices) {
    std::string value = lower_case(q.text(key));
    if (!is_one_of(value, choices))
      reject("the {} {} is not supported", key, in_quotes(q.text(key)));
    return value;
  }

  /// Which elements of the weights or the activations share a scale.
  std::string compressed_scaling(const Settings& side) {
    know(side, "num_bits type symmetric strategy group_size block_structure",
         "dynamic actorder observer observer_kwargs scale_dtype zp_dtype");
    const std::int64_t size = group_size(side, "group_size", 0);
    std::string strategy =
        choice(side, "strategy", {"", "tensor", "channel", "token", "group", "block"});
    if (strategy == "block")
      return fmt::format("block:{}", block_size(side.inside("block_structure")));
    if (strategy == "token") return "channel";
    if (strategy.empty()) return size == 0 ? "tensor" : groups_of(size);
    return strategy == "group" ? groups_of(group_size(side, "group_size")) : strategy;
  }

  static void check_compressed_format(const Settings& q) {
    choice(q, "format",
           {"", "dense", "int-quantized", "float-quantized", "naive-quantized", "pack-quantized",
            "mixed-precision", "nvfp4-pack-quantized", "mxfp4-pack-quantized", "mxfp8-quantized"});
  }

  void compressed_group(const Settings& group) {
    know(group, "targets weights input_activations output_activations format", "");
    check_compressed_format(group);
    if (!group.inside("output_activations").values().empty()) {
      reject("quantised output_activations are not supported");
    }
    const Settings weights = group.inside("weights"), inputs = group.inside("input_activations");
    const std::int64_t bits = weights.size("num_bits"), size = group_size(weights, "group_size", 0);
    const bool floating = choice(weights, "type", {"", "int", "float"}) == "float";
    if (floating && (size == 32 || (size == 16 && bits == 4))) {
      return add_microscaled(small_float(bits), size == 32 ? kMx : kNvfp4,
                             inputs.values().empty() ? "" : small_float(inputs.size("num_bits")));
    }
    const std::string scaling = compressed_scaling(weights);
    if (floating && bits != 8) reject("floating-point weights of {} bits are not supported", bits);
    const std::string type = floating ? "fp8" : integer_type(bits);
    if (inputs.values().empty()) {
      return add(weights_only(type, dtype_, scaling, !weights.flag("symmetric", true)));
    }
    const std::string a_scale = compressed_scaling(inputs);
    if (bits != 8 || inputs.size("num_bits") != 8 || (inputs.text("type") == "float") != floating) {
      reject(
          "quantised activations are supported only if they and the weights have one type of 8 "
          "bits");
    }
    if (!weights.flag("symmetric", true) || !inputs.flag("symmetric", true)) {
      reject("with quantised activations, both sides must be symmetric");
    }
    add(both_quantised(type, dtype_, a_scale, scaling));
  }

  static std::string small_float(std::int64_t bits) {
    if (bits != 4 && bits != 8) reject("floating-point numbers of {} bits are not supported", bits);
    return bits == 4 ? "f4e2m1" : "f8e4m3";
  }

  static std::string quark_scaling(const Settings& side) {
    const std::string scheme =
        choice(side, "qscheme", {"per_tensor", "per_channel", "per_group", "per_block"});
    if (scheme == "per_block")
      return fmt::format("block:{}", block_size(side.inside("block_size")));
    return scheme == "per_group" ? groups_of(group_size(side, "group_size")) : scheme.substr(4);
  }

  void quark_scheme(const Settings& q) {
    // NVFP4 is a list, whose second stage is the tensor's factor.
    const auto side = [&](const std::string& key) {
      return q.inside(q.text(key + ".0.dtype").empty() ? key : key + ".0");
    };
    const Settings weights = side("weight"), inputs = side("input_tensors");
    const std::string type =
        choice(weights, "dtype", {"fp8_e4m3", "fp8_e5m2", "int8", "int4", "uint4", "fp4"});
    const std::string a_type = choice(inputs, "dtype", {"", type, type == "fp4" ? "fp8_e4m3" : ""});
    if (!q.text("weight.1.dtype").empty() && type != "fp4")
      reject("weights that are quantised twice are not supported");
    if (type == "fp4" || weights.text("scale_format") == "e8m0") {
      const auto ocp = [](Text x) {
        return x.empty() ? "" : x == "fp4" ? "f4e2m1" : x == "fp8_e5m2" ? "f8e5m2" : "f8e4m3";
      };
      const bool is_nvfp4 =
          choice(weights, "group_size", {"32", type == "fp4" ? "16" : "32"}) == "16";
      return add_microscaled(ocp(type), is_nvfp4 ? kNvfp4 : kMx,
                             inputs.text("qscheme") == "per_group" ? ocp(a_type) : "");
    }
    const std::string ours = type == "fp8_e4m3"   ? "fp8"
                             : type == "fp8_e5m2" ? "bf8"
                             : type == "int8"     ? "i8"
                                                  : "u4";
    const bool has_zeros = !starts_with(type, "fp8") && !weights.flag("symmetric", true);
    // Its 4-bit weights lie as AWQ's do.
    if (a_type.empty())
      return add(weights_only(ours, dtype_, quark_scaling(weights) + (ours == "u4" ? ":r" : ""),
                              has_zeros));
    if (ours == "u4" || has_zeros || (ours == "i8" && !inputs.flag("symmetric", true)))
      reject("with quantised activations, both sides must have 8 bits and be symmetric");
    add(both_quantised(ours, dtype_, quark_scaling(inputs), quark_scaling(weights)));
  }

  void modelopt_algorithm(const Settings& q) {
    const std::string name = lower_case(q.text("quant_algo"));
    if (name.empty()) return;  // only the KV cache is quantised
    if (name == "fp8") return add(both_quantised("fp8", dtype_, "tensor", "tensor"));
    if (name == "fp8_per_channel_per_token") {
      return add(both_quantised("fp8", dtype_, "channel", "channel"));
    }
    // Its name says "weights only", but servers quantise the activations as they run.
    if (name == "fp8_pb_wo") return add(in_blocks(128, "fp8", dtype_));
    if (name == "w8a8_sq_per_channel")
      return add(both_quantised("i8", dtype_, "tensor", "channel"));
    if (name == "nvfp4" || name == "w4a16_nvfp4")
      return add_microscaled("f4e2m1", kNvfp4, name == "nvfp4" ? "f4e2m1" : "");
    if (name == "mxfp8") return add_microscaled("f8e4m3", kMx, "f8e4m3");
    if (name == "w8a16") return add(weights_only("i8", dtype_, "channel", false));
    if (name == "w4a16_awq") {
      return add(weights_only("u4", dtype_, groups_of(group_size(q, "group_size")),
                              q.flag("has_zero_point")));
    }
    reject(
        "the quant_algo {} is not supported; FP8, FP8_PER_CHANNEL_PER_TOKEN, FP8_PB_WO, "
        "W8A8_SQ_PER_CHANNEL, W8A16, W4A16_AWQ, NVFP4, W4A16_NVFP4 and MXFP8 are",
        in_quotes(q.text("quant_algo")));
  }

  std::string dtype_;
  Quantisation result_;
  std::set<Fields> seen_;
};

constexpr std::pair<Text, void (QuantisationReader::*)(const Settings&)> kMethods[] = {
    {"fp8", &QuantisationReader::fp8},
    {"fbgemm_fp8", &QuantisationReader::fbgemm_fp8},
    {"gptq", &QuantisationReader::gptq},
    {"awq", &QuantisationReader::awq},
    {"compressed-tensors", &QuantisationReader::compressed_tensors},
    {"modelopt", &QuantisationReader::modelopt},
    {"quark", &QuantisationReader::quark},
    {"mxfp4", &QuantisationReader::mxfp4},
};

}  // namespace

Quantisation quantisation_of(const Settings& settings, const std::string& method,
                             const std::string& dtype) {
  std::string name = lower_case(settings.text("quant_method"));
  if (name.empty()) name = method;
  if (starts_with(name, "modelopt") || (name.empty() && !settings.text("quant_algo").empty())) {
    name = "modelopt";
  }
  std::string known;
  for (const auto& [its_name, read] : kMethods) {
    if (name == its_name) {
      QuantisationReader reader(dtype);
      (reader.*read)(settings);
      return std::move(reader).result();
    }
    known.append(" ").append(its_name);
  }
  reject("the quant_method {} is unknown. These are known:{}", in_quotes(name), known);
}

}  // namespace ck_jit::tools
