#include "codegen/common/wgmma.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <vector>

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

/// The operands of one asm statement. Outputs must be added first.
class Operands {
 public:
  /// Each gives the operand's name in the statement.
  std::string sum(DType y, const std::string& value) {
    outputs_.push_back(fmt::format("\"+{}\"({})", y == DType::i8 ? 'r' : 'f', value));
    return last();
  }
  std::string input(char constraint, const std::string& value) {
    inputs_.push_back(fmt::format("\"{}\"({})", constraint, value));
    return last();
  }
  std::string x(const Wgmma& instruction, const std::string& value) {
    if (!instruction.x_in_registers) return input('l', value);
    std::vector<std::string> words(4);
    for (int i = 0; i < 4; ++i) words[i] = input('r', fmt::format("{}[{}]", value, i));
    return fmt::format("{{{}}}", fmt::join(words, ","));
  }

  /// `lines` may use the predicate `adds`.
  std::string statement(const std::vector<std::string>& lines) {
    const std::string adds = input('r', "static_cast<u32>(adds)");
    return fmt::format(R"(    asm volatile("{{.reg .pred adds; setp.ne.b32 adds, {}, 0;"
                 "{}}}"
                 : {}
                 : {});
)",
                       adds, fmt::join(lines, "\"\n                 \""), fmt::join(outputs_, ", "),
                       fmt::join(inputs_, ", "));
  }

 private:
  std::string last() const { return fmt::format("%{}", outputs_.size() + inputs_.size() - 1); }

  std::vector<std::string> outputs_, inputs_;
};

/// It takes as many of `sums` as its columns need.
std::string product(const Wgmma& w, const std::vector<std::string>& sums, std::string_view x,
                    std::string_view y, std::string_view adds) {
  const bool integers = w.y == DType::i8;
  std::string flags = integers ? "" : ", 1, 1";
  if (is_half(w.y) && !w.x_in_registers) flags += w.x_along_k ? ", 0" : ", 1";
  if (is_half(w.y)) flags += w.y_along_k ? ", 0" : ", 1";
  return fmt::format("wgmma.mma_async.sync.aligned.m64n{}k{}.{}.{}.{} {{{}}}, {}, {}, {}{};",
                     w.columns, 256 / bits_of(w.y), integers ? "s32" : "f32", ptx_type(w.x),
                     ptx_type(w.y), fmt::join(sums.begin(), sums.begin() + w.columns / 2, ","), x,
                     y, adds, flags);
}

}  // namespace

std::string wgmma_source(const Wgmma& instruction, const std::function<std::string(int)>& sum) {
  Operands operands;
  std::vector<std::string> sums(instruction.columns / 2);
  for (int i = 0; i < instruction.columns / 2; ++i) sums[i] = operands.sum(instruction.y, sum(i));
  const std::string x = operands.x(instruction, "x"), y = operands.input('l', "y");
  return operands.statement({product(instruction, sums, x, y, "adds")});
}

std::string wgmma_batch_source(Wgmma instruction, const WgmmaBatch& batch) {
  Operands operands;
  std::vector<std::vector<std::string>> sums(batch.blocks), xs(batch.depth);
  for (int block = 0; block < batch.blocks; ++block) {
    for (int i = 0; i < instruction.columns / 2; ++i)
      sums[block].push_back(operands.sum(instruction.y, fmt::format("sums[{}][{}]", block, i)));
  }
  std::vector<std::string> ys(batch.depth), lines, labels;
  for (int k = 0; k < batch.depth; ++k) {
    ys[k] = operands.input('l', fmt::format("y[{}]", k));
    for (int block = 0; block < batch.blocks; ++block)
      xs[k].push_back(operands.x(instruction, fmt::format("x[{}][{}]", block, k)));
  }

  const bool branches = batch.least_columns < instruction.columns;
  for (; instruction.columns >= batch.least_columns; instruction.columns -= kWgmmaColumnStep) {
    labels.push_back(fmt::format("n{}", instruction.columns));
    if (branches) lines.push_back(labels.back() + ":");
    lines.emplace_back("wgmma.fence.sync.aligned;");
    for (int k = 0; k < batch.depth; ++k) {
      for (int block = 0; block < batch.blocks; ++block)
        lines.push_back(
            product(instruction, sums[block], xs[k][block], ys[k], k > 0 ? "1" : "adds"));
    }
    lines.emplace_back("wgmma.commit_group.sync.aligned;");
    if (branches) lines.emplace_back("bra.uni done;");
  }
  if (branches) {
    lines.insert(lines.begin(), fmt::format("widths: .branchtargets {}; brx.idx.uni {}, widths;",
                                            fmt::join(labels, ","), operands.input('r', "trim")));
    lines.emplace_back("done:");
  }
  return operands.statement(lines);
}

}  // namespace ck_jit::codegen
