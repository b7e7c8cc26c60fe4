// A Hugging Face model as its linear layers.
#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <set>
#include <string>
#include <vector>

#include "codegen/gemm/problem_text.hpp"

namespace ck_jit::tools {

/// A JSON document's values by their paths: "quantization_config.weight_block_size.0".
using Config = std::map<std::string, std::string>;

/// One object of a config.
class Settings {
 public:
  explicit Settings(const Config& config, std::string prefix = "")
      : config_(config), prefix_(std::move(prefix)) {}

  Settings inside(const std::string& key) const { return Settings(config_, prefix_ + key + "."); }
  std::set<std::string> keys() const;
  Config copy() const;
  /// The objects at any depth that have this key. Names of layers have dots of their own, so
  /// keys() does not find them.
  std::vector<Settings> holders_of(const std::string& key) const;
  /// Every value at any depth, other than null.
  std::vector<std::string> values() const;

  /// Empty if it is absent or null.
  std::string text(const std::string& key) const;
  bool flag(const std::string& key, bool otherwise = false) const;
  /// A whole number from 1 to 2^24. Without `otherwise`, it must be there.
  std::int64_t size(const std::string& key, std::optional<std::int64_t> otherwise = {}) const;

 private:
  const Config& config_;
  std::string prefix_;
};

/// One rank's part of a linear layer.
struct Layer {
  std::string name;
  std::int64_t inputs = 0, outputs = 0;
  bool bias = false;
  bool quantisable = true;    // checkpoints leave the head and the routers as they were
  bool inputs_first = false;  // GPT-2 stores its weights as inputs x outputs
  bool in_f32 = false;
  std::int64_t experts = 0, experts_per_token = 1;  // of a grouped product
  bool is_expert = false;
  bool is_traced = false;  // its unquantised products are listed already
};

/// Thrown for a config that describes layers of another kind, or too little of them.
struct UnknownLayers {
  std::string reason;
};

struct Layers {
  std::vector<Layer> all;
  /// Whether the model's class is one whose implied settings are known.
  bool is_familiar = false;
};

/// The config of a language model, with the settings that its class implies. False if that class is
/// not known.
bool add_implied_settings(Config& config);

Layers layers_of(Config config, std::int64_t ranks);

struct Quantisation {
  /// The types and scales of a quantised layer, in each form that frameworks run it in.
  std::vector<codegen::Fields> forms;
  /// Whether the checkpoint exempts layers beyond the head and the routers.
  bool partial = false;
  bool includes_head = false, only_experts = false;
  /// The settings that were passed over, although nothing is known of them.
  std::vector<std::string> unknown_keys;
};

/// From a quantization_config or a file like one. `method` stands in for a missing quant_method,
/// and `dtype` is the type of the model's activations.
Quantisation quantisation_of(const Settings& settings, const std::string& method,
                             const std::string& dtype);

}  // namespace ck_jit::tools
