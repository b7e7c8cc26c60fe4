// A kernel that a test writes itself, on top of the templates.
#pragma once

#include <array>
#include <string_view>
#include <vector>

#include "codegen/common/source.hpp"
#include "tests/kernels/rig.hpp"

namespace ck_jit::test {

/// `code` defines `run(const Buffers&)`, whose argument holds up to four addresses.
inline codegen::Source program(const codegen::Target& target, int threads,
                               const std::vector<std::string_view>& templates,
                               std::string_view code) {
  codegen::SourceWriter writer(target, "a test");
  for (const std::string_view name : templates) writer.include(name);
  writer.declare(R"(struct Buffers {
  u64 addresses[4];
  CK_DEVICE Global operator[](int i) const { return reinterpret_cast<Global>(addresses[i]); }
};)");
  writer.declare(code);
  writer.add_entry("test", threads, 1, "Buffers", "run");
  return writer.finish();
}

inline void run(Rig& rig, const codegen::Source& source, unsigned blocks, unsigned threads,
                std::array<void*, 4> buffers) {
  const runtime::Binary binary = runtime::Compiler().compile(rig.target(), source);
  codegen::Grid grid = {{blocks, 1, 1}, threads};
  if (rig.target().is_nvidia()) grid.dynamic_lds_bytes = 48 * 1024;
  const auto module = rig.platform().load(binary.code, binary.entries);
  module->launch(0, grid, &buffers, sizeof buffers, nullptr);
  rig.platform().synchronize();
}

}  // namespace ck_jit::test
