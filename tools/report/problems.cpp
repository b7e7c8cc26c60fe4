#include "tools/report/problems.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <random>

#include "src/ops/operations.hpp"
#include "tools/commands/verification.hpp"

namespace ck_jit::tools {
namespace {

class Draw {
 public:
  template <class... Args>
  void add(const std::string& label, fmt::format_string<Args...> fields, Args&&... args) {
    const std::string text = fmt::format(fields, std::forward<Args>(args)...);
    problems.push_back({ops::parse_problem(codegen::split_fields(text)), label, "the report"});
  }

  /// The standard fixes this engine's numbers, so every card gets the same problems.
  int size(int least, int most, int step = 1) {
    return least + static_cast<int>(random_() % ((most - least) / step + 1)) * step;
  }

  std::vector<ListedProblem> problems;

 private:
  std::mt19937 random_{1};  // NOLINT(bugprone-random-generator-seed)
};

// These are many and of all sizes, for the cost model to be fitted to.
void add_products(Draw& draw, std::string_view fp8) {
  struct Band {
    const char* label;
    int least, most;
  };
  constexpr std::array<Band, 3> kRows = {
      {{"decoding", 1, 32}, {"middling products", 64, 1024}, {"large products", 2048, 6144}}};
  for (int i = 0; i < 12; ++i) {
    const std::array<std::string, 4> types = {
        "bf16", "f16", fmt::format("{}; a_scale=channel; b_scale=channel", fp8),
        "f16; b_dtype=u4; b_scale=group:128:f16"};
    for (const Band& band : kRows) {
      const int m = draw.size(band.least, band.most), n = draw.size(1024, 8192, 128);
      draw.add(band.label, "m={}; n={}; k={}; dtype={}", m, n, draw.size(1024, 8192, 128),
               types.at(i % (band.least == 1 ? 4 : 3)));
    }
    if (i % 2 != 0) continue;
    const int m = draw.size(200, 3000), n = draw.size(200, 3000);
    draw.add("other products", "m={}; n={}; k={}; dtype={}; layout={}", m, n, draw.size(200, 3000),
             std::array{"f32", "f16", "f64"}.at(i % 3), i % 4 == 0 ? "rrr" : "crr");
  }
}

void add_layers(Draw& draw) {
  for (const char* op : {"rms_norm", "layer_norm", "softmax"}) {
    draw.add("rows", "op={}; m=9000; n=5120; dtype=bf16", op);
    draw.add("rows", "op={}; m=9000; n=5120; dtype=bf16; backward=true", op);
  }
  draw.add("rows", "op=quantize; m=9000; n=5120; dtype=bf16; y_dtype=i8; quantize=row");
  draw.add("rows", "op=group_norm; m=8; n=9216; channels=320; groups=32; dtype=f16");
  for (const char* op : {"attention", "attention_backward"}) {
    draw.add("attention",
             "op={}; dtype=bf16; batch=2; heads=32; kv_heads=8; q_len=2000; kv_len=2000; "
             "head_dim=128; causal=true",
             op);
    draw.add("attention",
             "op={}; dtype=f16; batch=8; heads=12; q_len=1370; kv_len=1370; head_dim=64", op);
  }
  draw.add("attention",
           "op=attention; dtype=bf16; batch=16; heads=32; kv_heads=8; q_len=1; kv_len=3000; "
           "head_dim=128");
  for (const char* layer :
       {"in_channels=128; out_channels=128; size=56x56; kernel=3; padding=1",
        "in_channels=3; out_channels=64; size=224x224; kernel=7; stride=2; padding=3",
        "in_channels=192; out_channels=192; groups=192; size=28x28; kernel=7; padding=3"}) {
    for (const bool last : {false, true})
      draw.add("convolution", "op=conv; dtype=f16; batch=16; {}; channels_last={}", layer, last);
  }
  for (const char* op : {"conv_input_grad", "conv_weight_grad"}) {
    draw.add("convolution",
             "op={}; dtype=f16; batch=16; in_channels=128; out_channels=128; size=56x56; kernel=3; "
             "padding=1; channels_last=true",
             op);
  }
  for (const int tokens : {8, 1000})
    draw.add("experts", "op=moe; dtype=bf16; m={}; experts=32; topk=4; hidden=2048; inter=768",
             tokens);
}

}  // namespace

std::vector<ListedProblem> problems_to_verify() {
  std::vector<ListedProblem> suite = standard_suite();
  for (ListedProblem& listed : suite) listed.label = listed.problem->operation().name;
  return in_turns(suite);
}

std::vector<ListedProblem> problems_to_time(const codegen::Target& target) {
  Draw draw;
  add_products(draw, target.hardware.isa == codegen::Isa::cdna3 ? "f8e4m3fnuz" : "f8e4m3");
  add_layers(draw);
  return in_turns(draw.problems);
}

}  // namespace ck_jit::tools
