// The kernel that follows a peer's product where its own epilogues do not reach.
#pragma once

#include <ck_jit/types.hpp>

#include <cstdint>
#include <memory>
#include <string_view>

#include "codegen/common/target.hpp"
#include "src/platform/platform.hpp"

namespace ck_jit::tools {

codegen::Source elementwise_source(const codegen::Target& target, DType type,
                                   std::string_view formula);

/// out = formula(x, y) on f16 or bf16 rows of whole 16-byte vectors.
class Elementwise {
 public:
  Elementwise(runtime::Platform& platform, DType type, std::string_view formula);

  /// `ld` is that of x and y; `out` is packed.
  void launch(const void* x, const void* y, std::int64_t ld, void* out, std::int64_t rows,
              std::int64_t columns, runtime::Stream stream) const;

 private:
  std::unique_ptr<runtime::Module> module_;
};

}  // namespace ck_jit::tools
