// Turns a model's layers into the products that running or training it asks for.
#include <filesystem>

#include "codegen/common/dtype.hpp"
#include "codegen/common/errors.hpp"
#include "tools/lists/model.hpp"
#include "tools/lists/readers.hpp"
#include "tools/lists/spelling.hpp"
#include "tools/lists/text.hpp"
#include "tools/lists/tracer.hpp"

namespace ck_jit::tools {
namespace {

using codegen::Fields;
using std::int64_t;

bool is_multimodal(const Settings& top) { return !top.text("text_config.model_type").empty(); }

Settings language_model(const Settings& top) {
  return is_multimodal(top) ? top.inside("text_config") : top;
}

std::string activation_type(const Settings& top, const Settings& model, Collector& collector) {
  std::string stored;
  for (const Settings* settings : {&model, &top}) {
    for (const char* key : {"torch_dtype", "dtype"}) {
      if (stored.empty()) stored = settings->text(key);
    }
  }
  // Weights are often stored in one type and run in another, so here the option wins.
  const std::string_view asked = collector.default_for("dtype");
  if (stored.empty() && asked.empty()) reject("it has no torch_dtype; --dtype supplies it");
  const DType type = type_named("dtype", asked.empty() ? stored : asked).dtype;
  if (codegen::bits_of(type) < 16 || type == DType::i32) {
    reject("a model's activations cannot be {}; quantisation follows its quantization_config",
           codegen::name_of(type));
  }
  return std::string(codegen::name_of(type));
}

/// Some tools keep their settings in a file beside config.json, and leave that as it was.
Quantisation quantisation_beside(const std::filesystem::path& config, const std::string& dtype,
                                 Collector& collector) {
  for (const auto& [name, method] : {std::pair{"hf_quant_config.json", "modelopt"},
                                     {"quantize_config.json", "gptq"},
                                     {"quant_config.json", "awq"}}) {
    const std::filesystem::path path = config.parent_path() / name;
    std::error_code ignored;
    if (!std::filesystem::is_regular_file(config, ignored) ||
        !std::filesystem::exists(path, ignored)) {
      continue;
    }
    if (config.filename() != "config.json") {
      collector.remark(fmt::format("{} was not read, as it belongs to a config.json", name));
      continue;
    }
    TextSource source(path.string());
    const Config settings = read_config(source);
    try {
      return quantisation_of(Settings(settings), method, dtype);
    } catch (const Error& error) {
      reject("{}: {}", name, error.what());
    }
  }
  return {};
}

Quantisation find_quantisation(const Settings& top, const Settings& model, const std::string& path,
                               const std::string& dtype, Collector& collector) {
  if (!top.text("quantization.bits").empty()) reject("MLX's 'quantization' is not supported");
  for (const Settings* settings : {&top, &model}) {
    // The second is the name that compressed-tensors used at first.
    for (const auto& [key, method] :
         {std::pair{"quantization_config", ""}, {"compression_config", "compressed-tensors"}}) {
      if (settings->inside(key).values().empty()) continue;
      // ModelOpt's copy in the config lacks the size of groups.
      if (starts_with(settings->inside(key).text("quant_method"), "modelopt")) {
        Quantisation beside = quantisation_beside(path, dtype, collector);
        if (!beside.forms.empty()) return beside;
      }
      Quantisation found = quantisation_of(settings->inside(key), method, dtype);
      if (!found.forms.empty()) return found;
    }
  }
  return quantisation_beside(path, dtype, collector);
}

/// The rows that a grouped product gets: each token goes to several experts.
std::string rows_of(const Layer& layer, const std::string& tokens) {
  const std::size_t dots = tokens.find("..");
  const auto times = [&](const std::string& count) {
    if (count.empty()) return count;
    const int64_t value = whole_number("--tokens", count);
    if (value < 0 || value > max_size) reject("--tokens must be from 0 to {}", max_size);
    return std::to_string(std::min(value * layer.experts_per_token, max_size));
  };
  if (dots == std::string::npos) return times(tokens);
  return times(tokens.substr(0, dots)) + ".." + times(tokens.substr(dots + 2));
}

void add_layer(const Layer& layer, const Fields& types, Collector& collector) {
  const ModelOptions& options = collector.options().model;
  const std::string rows = rows_of(layer, options.tokens.empty() ? "1.." : options.tokens);
  const std::string in = std::to_string(layer.inputs), out = std::to_string(layer.outputs);
  const std::string groups = std::to_string(layer.experts);
  const auto add = [&](const char* suffix, Fields fields) {
    fields.insert(fields.end(), types.begin(), types.end());
    try {
      collector.add(fields, layer.name + suffix);
    } catch (const Error& error) {
      reject("{}: {}", layer.name, error.what());
    }
  };

  add("", {{"m", rows},
           {"n", out},
           {"k", in},
           {"layout", layer.inputs_first ? "rrr" : "rcr"},
           {"groups", groups},
           {"epilogue", layer.bias ? "acc + bias[n]" : ""}});
  if (!options.training) return;
  add(".input_gradient", {{"m", rows},
                          {"n", in},
                          {"k", out},
                          {"layout", layer.inputs_first ? "rcr" : "rrr"},
                          {"groups", groups}});
  add(".weight_gradient", {{"m", layer.inputs_first ? in : out},
                           {"n", layer.inputs_first ? out : in},
                           {"k", rows},
                           {"layout", "crr"},
                           {"groups", groups},
                           {"grouping", layer.experts != 0 ? "k" : ""}});
}

}  // namespace

void add_layers(const std::vector<Layer>& layers, const std::string& dtype, const Config& config,
                const std::string& path, Collector& collector) {
  const Settings top(config);
  const Quantisation quantisation =
      find_quantisation(top, language_model(top), path, dtype, collector);
  for (const std::string& key : quantisation.unknown_keys) {
    collector.remark(
        fmt::format("{} is no known setting of a quantisation, and was ignored", in_quotes(key)));
  }
  if (collector.options().model.training && !quantisation.forms.empty()) {
    reject("a quantised checkpoint does not say how it is trained; use --training on the original");
  }

  for (const Layer& layer : layers) {
    const bool as_head = quantisation.includes_head && starts_with(layer.name, "lm_head");
    const bool quantised =
        !quantisation.forms.empty() &&
        (quantisation.only_experts ? layer.is_expert : layer.quantisable || as_head);
    if (!layer.is_traced && (!quantised || quantisation.partial)) {
      add_layer(layer, {{"dtype", layer.in_f32 ? "f32" : dtype}}, collector);
    }
    if (!quantised) continue;
    for (const Fields& form : quantisation.forms) add_layer(layer, form, collector);
  }
}

void read_model(const Config& config, const std::string& path, Collector& collector) {
  const ModelOptions& options = collector.options().model;
  if (!options.autocast.empty()) reject("--autocast needs --trace; here --dtype gives the type");
  const Settings top(config), model = language_model(top);
  Layers layers;
  try {
    layers = layers_of(model.copy(), options.tensor_parallel);
  } catch (const UnknownLayers& unknown) {
    const std::string name =
        model.text(model.text("model_type").empty() ? "architectures.0" : "model_type");
    return trace_instead(path, fmt::format("{}: {}", in_quotes(name), unknown.reason), collector);
  }
  if (is_multimodal(top))
    collector.remark("only the language model of its text_config is covered; --trace covers all");
  if (!layers.is_familiar) {
    collector.remark(
        "its class is unknown, so it was read by the layers that it describes, with and without "
        "the biases that it leaves open; --trace is exact");
  }
  if (options.tokens.empty()) reject("a model needs its token counts, as in --tokens 1..8192");
  add_layers(layers.all, activation_type(top, model, collector), config, path, collector);
}

}  // namespace ck_jit::tools
