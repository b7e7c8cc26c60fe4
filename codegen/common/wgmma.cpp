#include "codegen/common/wgmma.hpp"

#include <fmt/format.h>

#include "codegen/common/dtype.hpp"

namespace ck_jit::codegen {
namespace {

std::string_view ptx_type(DType type) {
  switch (type) {
    case DType::f32: return "tf32";
    case DType::i8: return "s8";
    case DType::f8e4m3: return "e4m3";
    case DType::f8e5m2: return "e5m2";
    default: return name_of(type);
  }
}

}  // namespace

std::string wgmma_source(const Wgmma& instruction, const std::function<std::string(int)>& sum) {
  const auto& [x, y, columns, x_in_registers, x_along_k, y_along_k] = instruction;
  const bool integers = y == DType::i8;
  const int count = columns / 2;

  std::string names, constraints;
  for (int i = 0; i < count; ++i) {
    names += fmt::format("{}%{}", i > 0 ? "," : "", i);
    constraints += fmt::format("{}\"+{}\"({})", i > 0 ? ", " : "", integers ? 'r' : 'f', sum(i));
  }
  const std::string x_operand = x_in_registers ? fmt::format("{{%{},%{},%{},%{}}}", count + 2,
                                                             count + 3, count + 4, count + 5)
                                               : fmt::format("%{}", count + 2);
  std::string flags = integers ? "" : ", 1, 1";
  if (is_half(y) && !x_in_registers) flags += x_along_k ? ", 0" : ", 1";
  if (is_half(y)) flags += y_along_k ? ", 0" : ", 1";

  return fmt::format(
      R"(    asm volatile("{{.reg .pred adds; setp.ne.b32 adds, %{}, 0;"
                 "wgmma.mma_async.sync.aligned.m64n{}k{}.{}.{}.{} {{{}}}, {}, %{}, adds{};}}"
                 : {}
                 : "l"(y), "r"(static_cast<u32>(adds)), {});
)",
      count + 1, columns, 256 / bits_of(y), integers ? "s32" : "f32", ptx_type(x), ptx_type(y),
      names, x_operand, count, flags, constraints,
      x_in_registers ? R"("r"(x[0]), "r"(x[1]), "r"(x[2]), "r"(x[3]))" : R"("l"(x))");
}

}  // namespace ck_jit::codegen
