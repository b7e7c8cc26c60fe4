// From a quantization_config to types and scales. "fp8" leaves the kind to the target, because
// frameworks convert a checkpoint's OCP values to FNUZ for gfx942.
#include <algorithm>

#include "codegen/errors.hpp"
#include "tools/lists/model.hpp"
#include "tools/lists/text.hpp"

namespace ck_jit::tools {
namespace {

using codegen::Fields;
using Forms = std::vector<Fields>;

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

std::string integer_type(std::int64_t bits) {
  if (bits != 4 && bits != 8) reject("weights of {} bits are not supported; 4 and 8 are", bits);
  return bits == 4 ? "u4" : "i8";
}

std::string groups_of(const Settings& q) {
  if (q.text("group_size") == "-1") return "channel";
  return fmt::format("group:{}", q.size("group_size", 128));
}

Fields in_blocks(const Settings& shape, const std::string& type, const std::string& dtype) {
  const std::int64_t size = shape.size("0");
  if (shape.size("1") != size) reject("blocks of scales must be square");
  return both_quantised(type, dtype, fmt::format("group:{}", size), fmt::format("block:{}", size));
}

Forms fp8_forms(const Settings& q, const std::string& dtype) {
  const std::string type = q.text("fmt") == "e5m2" ? "bf8" : "fp8";
  if (const Settings blocks = q.inside("weight_block_size"); !blocks.values().empty()) {
    return {in_blocks(blocks, type, dtype)};
  }
  Forms forms = {both_quantised(type, dtype, "tensor", "tensor")};
  // Scales that are found at run time are for each token where the framework can do that.
  if (q.text("activation_scheme") != "static") {
    forms.push_back(both_quantised(type, dtype, "channel", "tensor"));
  }
  return forms;
}

Fields compressed_form(const Settings& group, const std::string& dtype) {
  const Settings weights = group.inside("weights"), inputs = group.inside("input_activations");
  const std::int64_t bits = weights.size("num_bits");
  const bool floating = weights.text("type") == "float";
  if (floating && bits != 8) reject("floating-point weights of {} bits are not supported", bits);
  const std::string type = floating ? "fp8" : integer_type(bits);

  const std::string strategy = weights.text("strategy");
  if (!is_one_of(strategy, {"tensor", "channel", "group", "block"})) {
    reject("the quantisation strategy {} is not supported", in_quotes(strategy));
  }
  if (strategy == "block") return in_blocks(weights.inside("block_structure"), type, dtype);
  const std::string scaling = strategy == "group" ? groups_of(weights) : strategy;
  if (inputs.values().empty()) {
    return weights_only(type, dtype, scaling, !weights.flag("symmetric", true));
  }
  if (bits != 8 || inputs.size("num_bits") != 8) {
    reject("quantised activations are supported only if they and the weights have 8 bits");
  }
  const std::string per = inputs.text("strategy");
  const std::string a_scale = per == "token" ? "channel" : per == "group" ? groups_of(inputs) : per;
  return both_quantised(type, dtype, a_scale, scaling);
}

Forms forms_of(const Settings& q, const std::string& dtype) {
  const std::string method = lower_case(q.text("quant_method"));
  if (method == "fp8") return fp8_forms(q, dtype);
  if (method == "fbgemm_fp8") return {both_quantised("fp8", dtype, "channel", "channel")};
  if (method == "gptq" || method == "awq") {
    const std::string type = integer_type(q.size("bits"));
    const std::string scaling = groups_of(q) + ":r";  // these checkpoints' scales are row-major
    if (method == "awq") {
      return {weights_only(type, dtype, scaling, q.flag("zero_point", true))};
    }
    // A symmetric checkpoint stores zero points too, which a framework may pass on or drop.
    Forms forms = {weights_only(type, dtype, scaling, true)};
    if (q.flag("sym", true)) forms.push_back(weights_only(type, dtype, scaling, false));
    return forms;
  }
  if (method != "compressed-tensors") {
    reject(
        "the quant_method {} is unknown; fp8, fbgemm_fp8, gptq, awq and compressed-tensors are "
        "known",
        in_quotes(method));
  }
  Forms forms;
  for (const std::string& name : q.inside("config_groups").keys()) {
    forms.push_back(compressed_form(q.inside("config_groups").inside(name), dtype));
  }
  return forms;
}

}  // namespace

Quantisation quantisation_of(const Settings& config, const std::string& dtype) {
  const Settings q = config.inside("quantization_config");
  if (q.values().empty()) return {};
  Quantisation result{forms_of(q, dtype)};
  for (const char* key : {"ignore", "ignored_layers", "modules_to_not_convert"}) {
    for (const std::string& name : q.inside(key).values()) {
      result.partial |=
          contains(name, "proj") || contains(name, "attn") || contains(name, "expert");
    }
  }
  return result;
}

}  // namespace ck_jit::tools
