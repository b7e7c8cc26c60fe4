// The convolutions among MIOpenDriver's command lines, as MIOpen logs them and people type them.
#include <array>
#include <map>

#include "codegen/common/errors.hpp"
#include "tools/lists/readers.hpp"
#include "tools/lists/shell_words.hpp"
#include "tools/lists/spelling.hpp"
#include "tools/lists/text.hpp"

namespace ck_jit::tools {
namespace {

using std::int64_t;
using Text = std::string_view;

struct Option {
  Text letter, name, usual;
};

// clang-format off
constexpr Option kOptions[] = {
    {"n", "batchsize", "100"}, {"c", "in_channels", "3"}, {"k", "out_channels", "32"},
    {"g", "group_count", "1"}, {"m", "mode", "conv"}, {"F", "forw", "0"}, {"b", "bias", "0"},
    {"_", "spatial_dim", "2"}, {"z", "pad_mode", "default"},
    {"I", "in_layout", ""}, {"f", "fil_layout", ""}, {"O", "out_layout", ""},
    {"", "in_d", "32"}, {"H", "in_h", "32"}, {"W", "in_w", "32"},
    {"", "fil_d", "3"}, {"y", "fil_h", "3"}, {"x", "fil_w", "3"},
    {"", "pad_d", "0"}, {"p", "pad_h", "0"}, {"q", "pad_w", "0"},
    {"", "conv_stride_d", "1"}, {"u", "conv_stride_h", "1"}, {"v", "conv_stride_w", "1"},
    {"", "dilation_d", "1"}, {"l", "dilation_h", "1"}, {"j", "dilation_w", "1"},
    {"", "trans_output_pad_d", "0"}, {"Y", "trans_output_pad_h", "0"}, {"X", "trans_output_pad_w", "0"}};
// clang-format on

bool leaves_problem_alone(Text option) {
  return is_one_of(option, {"i", "iter",
                            "V", "verify",
                            "t", "time",
                            "w", "wall",
                            "s", "search",
                            "S", "solution",
                            "C", "verification_cache",
                            "P", "printconv",
                            "o", "dump_output",
                            "G", "gpualloc",
                            "M", "math_type",
                            "d", "in_data",
                            "e", "weights",
                            "a", "in_bias",
                            "D", "dout_data"});
}

std::string type_of(Text operation) {
  for (const auto& [name, type] : {std::pair{"conv", "f32"},
                                   {"convfp16", "f16"},
                                   {"convbfp16", "bf16"},
                                   {"convint8", "i8"},
                                   {"convfp8", "fp8"},
                                   {"convbfp8", "bf8"}}) {
    if (operation == name) return type;
  }
  if (contains(operation, "$")) reject("{} is a shell variable", in_quotes(operation));
  if (starts_with(operation, "-")) reject("the operation, such as convfp16, is missing");
  throw ForeignCall{"MIOpenDriver " + in_quotes(operation)};
}

class DriverLine {
 public:
  explicit DriverLine(const codegen::Fields& options) {
    for (const Option& option : kOptions) values_.emplace(option.name, option.usual);
    for (const auto& [name, value] : options) set(name, value);
  }

  const std::string& text(Text name) const { return values_.find(name)->second; }
  int64_t number(Text name) const {
    const int64_t value = whole_number(name, text(name));
    if (value < 0 || value > max_size)
      reject("{} is {}; it must be from 0 to {}", name, value, max_size);
    return value;
  }

  bool lies_last(Text layout, bool usual) const {
    const std::string name = lower_case(text(layout));
    if (is_one_of(name, {"", "nchw", "ncdhw"})) return name.empty() && usual;
    if (is_one_of(name, {"nhwc", "ndhwc"})) return true;
    throw ForeignCall{"MIOpen's layout " + in_quotes(text(layout))};
  }

  /// The last letters of the options of each axis. Frameworks pass 1-D with a height of 1.
  Text axes() const {
    const int64_t dims = number("spatial_dim");
    if (dims != 2 && dims != 3) reject("spatial_dim is {}; it must be 2 or 3", dims);
    const bool is_one_row = number("in_h") == 1 && number("fil_h") == 1 && number("pad_h") == 0 &&
                            number("trans_output_pad_h") == 0;
    return dims == 3 ? "dhw" : is_one_row ? "w" : "hw";
  }

 private:
  void set(const std::string& name, const std::string& value) {
    for (const Option& option : kOptions) {
      if (name != option.letter && name != option.name) continue;
      if (value == "true") reject("{} has no value", option.name);
      values_.find(option.name)->second = value;
      return;
    }
    if (!leaves_problem_alone(name) && !is_zero(value))
      throw ForeignCall{"MIOpenDriver's option " + in_quotes(name)};
  }

  std::map<Text, std::string> values_;
};

void add_geometry(const DriverLine& line, bool transposed, codegen::Fields& fields) {
  const std::string& mode = line.text("pad_mode");
  if (!is_one_of(mode, {"default", "same", "valid"}))
    reject("pad_mode is {}; it must be default, same or valid", in_quotes(mode));
  constexpr std::array<Text, 7> kNames = {"size",    "kernel",        "stride",        "dilation",
                                          "padding", "padding_after", "output_padding"};
  std::array<std::string, kNames.size()> lists;
  for (const char axis : line.axes()) {
    const auto of = [&](const char* prefix) { return line.number(prefix + std::string(1, axis)); };
    const int64_t size = of("in_"), kernel = of("fil_"), stride = of("conv_stride_");
    int64_t before = of("pad_"), after = before;
    // MIOpen heeds the mode only in a plain convolution with no dilation.
    if (mode != "default" && !transposed && of("dilation_") == 1 && stride > 0) {
      const int64_t both =
          mode == "same" ? std::max<int64_t>(kernel - 1 - (size - 1) % stride, 0) : 0;
      before = both / 2, after = both - before;
    }
    const std::array values = {size,
                               kernel,
                               stride,
                               of("dilation_"),
                               before,
                               after,
                               transposed ? of("trans_output_pad_") : 0};
    for (std::size_t i = 0; i < lists.size(); ++i)
      lists.at(i) += (lists.at(i).empty() ? "" : "x") + std::to_string(values.at(i));
  }
  for (std::size_t i = 0; i < lists.size(); ++i) fields.emplace_back(kNames.at(i), lists.at(i));
}

}  // namespace

void read_miopen_line(Text text, Collector& collector) {
  const std::vector<Text> words = arguments_of(text);
  const std::string type = type_of(words.size() > 1 ? words[1] : "-");
  const DriverLine line(options_of(words, collector));
  const std::string& mode = line.text("mode");
  if (mode != "conv" && mode != "trans")
    reject("mode is {}; it must be conv or trans", in_quotes(mode));
  const bool transposed = mode == "trans", last = line.lies_last("in_layout", false);
  if (line.lies_last("out_layout", last) != last)
    throw ForeignCall{"an input and an output of different layouts"};

  const int64_t groups = line.number("group_count");
  if (transposed && groups > 1)
    collector.remark("with -m trans, -k was read as MIOpen logs it: the channels of one group");
  codegen::Fields fields = {
      {"op", ""},
      {"dtype", type},
      {"batch", line.text("batchsize")},
      {"in_channels", line.text("in_channels")},
      {"out_channels", std::to_string(line.number("out_channels") * (transposed ? groups : 1))},
      {"groups", std::to_string(groups)},
      {"transposed", transposed ? "true" : "false"},
      {"channels_last", last ? "true" : "false"},
      {"w_layout", line.lies_last("fil_layout", last) ? "last" : "first"}};
  add_geometry(line, transposed, fields);

  int64_t passes = line.number("forw");
  if (passes > 7) reject("forw is {}; it must be 0, or a sum of 1, 2 and 4", passes);
  const bool has_gradients = is_one_of(type, {"f32", "f16", "bf16"});
  if (passes == 0) passes = has_gradients ? 7 : 1;
  if (passes > 1 && !has_gradients) throw ForeignCall{"a gradient in 8 bits"};
  for (const auto& [bit, op] :
       {std::pair{1, "conv"}, {2, "conv_input_grad"}, {4, "conv_weight_grad"}}) {
    if ((passes & bit) == 0) continue;
    codegen::Fields own = fields;
    own.front().second = op;
    if (bit == 1 && line.number("bias") != 0) own.emplace_back("epilogue", "acc + bias[n]");
    collector.add(own);
  }
}

}  // namespace ck_jit::tools
