// The command lines of ckProfiler's three grouped convolutions.
#include <array>

#include "codegen/common/errors.hpp"
#include "tools/lists/readers.hpp"
#include "tools/lists/spelling.hpp"
#include "tools/lists/text.hpp"

namespace ck_jit::tools {
namespace {

using Text = std::string_view;
using Words = std::vector<Text>;

struct ProfiledPass {
  Text name, op;
  // By their codes. An empty type is none of ours.
  Words types, layouts;
};

// In a layout, G before N makes each group a tensor of its own. A second word is the weights'.
const ProfiledPass& pass_named(Text name) {
  static const std::array<ProfiledPass, 3> passes = {
      {{"grouped_conv_fwd",
        "conv",
        {"dtype=f32", "dtype=f16", "dtype=bf16", "dtype=i8; out_dtype=i8",
         "dtype=fp8; out_dtype=fp8", "dtype=bf8; out_dtype=fp8",
         "dtype=fp8; w_dtype=bf8; out_dtype=fp8", "dtype=bf8; w_dtype=fp8; out_dtype=fp8",
         "dtype=f32; math=tf32"},
        {"GNHWC", "NHWGC", "NGCHW GKYXC", "NGCHW"}},
       {"grouped_conv_bwd_data",
        "conv_input_grad",
        {"dtype=f32", "dtype=f16", "dtype=bf16"},
        {"GNHWC", "NHWGC", "NGCHW GKYXC", "NGCHW"}},
       {"grouped_conv_bwd_weight",
        "conv_weight_grad",
        {"dtype=f32", "dtype=f16", "dtype=bf16; out_dtype=f32", "", "", "dtype=bf16"},
        {"GNCHW", "GNHWC", "NHWGC", "NGCHW GKYXC", "NGCHW"}}}};
  for (const ProfiledPass& pass : passes) {
    if (pass.name == name) return pass;
  }
  throw ForeignCall{"ckProfiler " + in_quotes(name)};
}

Text coded(const Words& choices, const char* what, Text word, Text operation) {
  const std::int64_t code = whole_number(what, word);
  const Text choice = static_cast<std::size_t>(code) < choices.size() ? choices[code] : "";
  if (choice.empty())
    throw ForeignCall{fmt::format("{} {} of ckProfiler {}", what, code, operation)};
  return choice;
}

// From the count of axes on. Versions differ by an index type before it, and a split after it.
Words shape_of(const Words& words, bool is_forward) {
  for (const std::size_t first : {std::size_t{is_forward ? 9U : 8U}, std::size_t{8}}) {
    if (first >= words.size() || !is_one_of(words[first], {"1", "2", "3"})) continue;
    const std::size_t end = first + 5 + 6 * static_cast<std::size_t>(words[first][0] - '0');
    if (words.size() == end || (words.size() == end + 1 && !is_forward))
      return {words.data() + first, words.data() + end};
  }
  reject(
      "after its switches, ckProfiler {} takes the count of axes, G, N, K and C, and 6 numbers for "
      "each axis",
      words[1]);
}

}  // namespace

void read_ck_profiler_conv(const Words& words, Collector& collector) {
  const ProfiledPass& pass = pass_named(words[1]);
  const Words shape = shape_of(words, pass.op == "conv");
  codegen::Fields fields = codegen::split_fields(coded(pass.types, "type", words[2], pass.name));
  const Text layout = coded(pass.layouts, "layout", words[3], pass.name);
  const auto count = [&](const char* what, std::size_t i) {
    const std::int64_t value = whole_number(what, shape[i]);
    if (value < 1 || value > max_size)
      reject("{} is {}; it must be from 1 to {}", what, value, max_size);
    return value;
  };
  const std::int64_t groups = count("G", 1);
  if (groups > 1 && starts_with(layout, "G"))
    throw ForeignCall{fmt::format("the layout {}, with several groups", layout)};
  const bool last = layout[4] == 'C';
  fields.insert(fields.end(), {{"op", std::string(pass.op)},
                               {"groups", std::to_string(groups)},
                               {"batch", std::string(shape[2])},
                               {"out_channels", std::to_string(groups * count("K", 3))},
                               {"in_channels", std::to_string(groups * count("C", 4))},
                               {"channels_last", last ? "true" : "false"},
                               {"w_layout", layout.back() == 'C' ? "last" : "first"}});
  const std::size_t dims = (shape.size() - 5) / 6;
  const Text* next = shape.data() + 5;
  for (const char* name : {"kernel", "size", "stride", "dilation", "padding", "padding_after"}) {
    fields.emplace_back(name, fmt::format("{}", fmt::join(next, next + dims, "x")));
    next += dims;
  }
  collector.add(fields);
}

}  // namespace ck_jit::tools
