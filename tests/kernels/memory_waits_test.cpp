// Where the tiled GEMM waits for memory outside its main loop, in the real compiler's code.
#include <algorithm>
#include <map>
#include <set>
#include <sstream>

#include "codegen/gemm/problem_text.hpp"
#include "tests/kernels/rig.hpp"

namespace ck_jit::test {
namespace {

struct Line {
  std::string text;

  bool has(const char* part) const { return text.find(part) != std::string::npos; }
  bool loads() const { return has("global_load") || has("buffer_load"); }
  bool stores() const { return has("global_store") || has("buffer_store"); }
};

/// The first kernel function, by address.
using Code = std::map<std::uint64_t, Line>;

Code first_function(const std::string& disassembly) {
  Code code;
  std::istringstream all(disassembly);
  for (std::string text; std::getline(all, text);) {
    std::uint64_t address = 0;
    if (text.rfind("  ", 0) != 0 || !(std::istringstream(text) >> std::hex >> address)) continue;
    if (!code.emplace(address, Line{text}).second) break;
  }
  return code;
}

/// What may run after a store, up to and with the next load.
std::vector<Line> after_stores(const Code& code) {
  std::vector<std::uint64_t> pending;
  for (const auto& [address, line] : code) {
    if (line.stores()) pending.push_back(address);
  }
  std::vector<Line> reached;
  std::set<std::uint64_t> seen;
  while (!pending.empty()) {
    const auto at = code.find(pending.back());
    pending.pop_back();
    if (!seen.insert(at->first).second) continue;
    const Line& line = reached.emplace_back(at->second);
    if (const auto target = line.text.find("; to "); target != std::string::npos)
      pending.push_back(std::stoull(line.text.substr(target + 5), nullptr, 16));
    if (!line.loads() && !line.has("s_endpgm") && !line.has("s_branch"))
      pending.push_back(std::next(at)->first);
  }
  return reached;
}

using Waits = ForTarget;

TEST_P(Waits, AreTwoBeforeTheFirstLoadAndNoneBetweenStoresButForC) {
  for (const auto& [tile, fields] :
       {std::pair{"tiled_224x256x64_w2x2_s2_split", "dtype=bf16"},
        {"tiled_128x192x128_w2x2_s2", "dtype=i8; a_scale=channel; b_scale=channel"},
        {"tiled_64x64x64_w2x2_s1", "dtype=f16; epilogue=relu(acc + bias[n] + shift[m])"}}) {
    const GemmProblem p = codegen::from_text("m=4096; n=4096; k=4096; " + std::string(fields));
    const codegen::GemmKernel kernel = {target, codegen::GemmFamily(target, p).signature(),
                                        codegen::parse_tile(tile)};
    const Code code =
        first_function(compiler.disassemble(target, compiler.compile(target, kernel.source())));

    const auto first_load =
        std::find_if(code.begin(), code.end(), [](const auto& x) { return x.second.loads(); });
    ASSERT_NE(first_load, code.end());
    const auto scalar_wait = [](const auto& x) { return x.second.has("lgkmcnt"); };
    EXPECT_LE(std::count_if(code.begin(), first_load, scalar_wait), 2) << tile;

    int loads = 0;
    for (const Line& line : after_stores(code)) {
      EXPECT_FALSE(line.has("vmcnt")) << tile << line.text;
      loads += line.loads() ? 1 : 0;
    }
    EXPECT_EQ(loads, 1) << tile;  // of C, behind the test of beta
  }
}

INSTANTIATE_TEST_SUITE_P(, Waits, testing::Values("gfx942"), name_of_device);

}  // namespace
}  // namespace ck_jit::test
