#include "src/platform/platform.hpp"

#include "codegen/common/errors.hpp"

namespace ck_jit::runtime {

codegen::TensorMap Platform::encode(const codegen::TensorView& /*view*/) {
  fail(Status::internal_error, "the {} platform has no tensor maps", name());
}

}  // namespace ck_jit::runtime
