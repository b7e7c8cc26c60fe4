// Writes kernels that between them use every template, for tools/lint: NVIDIA's as .cu, and AMD's
// as .cpp, in the form that sim compiles.
#include <fmt/format.h>

#include <fstream>

#include "src/ops/operations.hpp"
#include "tests/cuda/samples.hpp"

int main(int count, char** arguments) try {
  using namespace ck_jit;
  if (count != 2) throw std::invalid_argument("usage: write-kernel-sources FOLDER");
  int written = 0;
  const auto save = [&](const codegen::Target& target, const codegen::Source& source) {
    std::ofstream file(
        fmt::format("{}/{}.{}", arguments[1], written++, target.is_nvidia() ? "cu" : "cpp"));
    file.exceptions(std::ios::failbit | std::ios::badbit);
    file << source.text;
  };
  const auto write = [&](const char* name, const std::string& text, bool generic = false) {
    const codegen::Target target = codegen::parse_target(name);
    const codegen::Kernels kernels =
        list_kernels(target, *ops::parse_problem(codegen::split_fields(text)));
    save(target, (generic ? kernels.back() : kernels.front())->source());
  };

  for (const char* fields : test::kHopperProblems) {
    for (const char* sizes : {"m=4096; n=4096; k=4096", "m=8; n=64; k=65536"})
      write("sm_90", fmt::format("{}; {}", sizes, fields));
  }
  write("sm_80", "m=4096; n=4096; k=4096; dtype=bf16");
  write("sim:gfx942", "m=4096; n=4096; k=4096; dtype=bf16; epilogue=gelu(acc + bias[n])");
  write("sim:gfx942", "m=8; n=4096; k=4224; dtype=bf16; b_dtype=u4; b_scale=group:128:bf16:zeros");
  write("sim:gfx950",
        "m=4096; n=4096; k=4096; dtype=f4e2m1; a_scale=group:32:f8e8m0; b_scale=group:32:f8e8m0");
  write("sim:gfx1030", "m=1; n=4096; k=4096; dtype=f16; b_dtype=u4");
  write("sim:gfx1100", "m=3; n=1; k=3; dtype=f32; batch=1000000");
  write("sim:gfx90a", "m=8; n=1001; k=65535; dtype=f16; layout=crr");
  write("sim:gfx1100", "m=8; n=64; k=256; dtype=f16; b_dtype=u4; b_scale=group:128:f16:zeros",
        true);

  const std::string attention =
      "dtype=bf16; heads=8; q_len=512; kv_len=512; head_dim=72; op=attention";
  write("sm_90", attention);
  write("sm_90", attention + "_backward");
  write("sim:gfx950", attention);

  const std::string conv =
      "op=conv; dtype=f16; batch=8; in_channels=64; out_channels=64; size=56x56; kernel=3";
  write("sm_90", conv);
  write("sim:gfx942", conv + "; groups=64");

  // Templates that a kernel does not instantiate are still read.
  for (const ops::Entry& entry : ops::operations()) {
    if (entry.operation.is_default) continue;
    const std::vector<check::SuiteEntry> suite = entry.reference.suite();
    write("sim:gfx942", suite.front().problem);
    if (suite.size() > 1) write("sim:gfx1100", suite.back().problem);
  }
} catch (const std::exception& error) {
  fmt::print(stderr, "{}\n", error.what());
  return 1;
}
