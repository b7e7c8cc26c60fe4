#include "codegen/rows/problem.hpp"

#include <array>
#include <cstring>
#include <functional>
#include <string_view>

#include "codegen/rows/family.hpp"
#include "codegen/rows/menu.hpp"
#include "codegen/rows/problem_text.hpp"
#include "codegen/rows/tensors.hpp"

namespace ck_jit::codegen::rows {
namespace {

// The numbers that the kernels depend on.
auto key_of(const ck_jit_rows_problem& p) {
  return std::array<std::int64_t, 14>{
      p.op,       p.backward, compiled_length(p), p.dtype,      p.y_dtype,
      p.weight,   p.bias,     p.residual,         p.log,        p.quantize,
      p.channels, p.groups,   p.channels_last,    p.scale_dtype};
}

const ck_jit_rows_args& launch_of(const void* args) {
  return *static_cast<const ck_jit_rows_args*>(args);
}

}  // namespace

RowProblem::RowProblem(const ck_jit_rows_problem& description) : description_(description) {
  if (description_.epilogue == nullptr) description_.epilogue = "";
  OperandTypes(description).check_names();
}

std::shared_ptr<const RowProblem> RowProblem::owning(const ck_jit_rows_problem& description) {
  const auto problem = std::make_shared<RowProblem>(description);
  ck_jit_rows_problem& own = problem->description_;
  problem->text_ = std::make_shared<OwnedText>(own, own.epilogue);
  return problem;
}

bool RowProblem::shares_kernels_with(const RowProblem& other) const {
  const ck_jit_rows_problem &x = description_, &y = other.description_;
  return key_of(x) == key_of(y) && std::strcmp(x.epilogue, y.epilogue) == 0 &&
         OperandTypes(x) == OperandTypes(y);
}

ProblemPtr RowProblem::with_sizes(std::int64_t m, std::int64_t n) const {
  ck_jit_rows_problem resized = description_;
  resized.m = m, resized.n = n;
  return owning(resized);
}

std::uint64_t RowProblem::family_hash() const {
  std::uint64_t hash = std::hash<std::string_view>()(description_.epilogue);
  for (const std::int64_t value : key_of(description_)) hash = mix_hash(hash, value);
  return hash;
}

std::uint64_t RowProblem::launch_hash(const void* args) const {
  const ck_jit_rows_problem& p = description_;
  if (p.n_range.sizing == CK_JIT_SIZE_DYNAMIC)
    return mix_hash(mix_hash(1, p.n_range.min), p.n_range.max);
  return bucket_of(launch_of(args).n == unset ? p.n : launch_of(args).n);
}

Fields RowProblem::fields() const {
  signature_of(description_);
  return write_problem(description_);
}

FamilyPtr RowProblem::family(const Target& target, Card card) const {
  return make_family(owning(description_), target, card);
}

Work RowProblem::work() const {
  const Signature s = signature_of(description_);
  const auto elements =
      static_cast<double>(description_.m) * static_cast<double>(s.row_length(description_.n));
  const int per_element = (s.backward ? 8 : 4) + static_cast<int>(s.epilogue.nodes.size());
  return {elements * per_element, bytes_moved(tensors_of(s), s, description_.m, description_.n)};
}

ProblemPtr RowProblem::as_launched(const void* args) const {
  const ck_jit_rows_args& x = launch_of(args);
  return with_sizes(x.m == unset ? description_.m : x.m, x.n == unset ? description_.n : x.n);
}

ProblemPtr RowProblem::at_largest() const {
  const ck_jit_rows_problem& p = description_;
  return with_sizes(largest(p.m, p.m_range), largest(p.n, p.n_range));
}

ProblemPtr RowProblem::with_dynamic_sizes() const {
  ck_jit_rows_problem open = description_;
  open.m_range = open.n_range = {CK_JIT_SIZE_DYNAMIC, 0, max_size};
  return owning(open);
}

}  // namespace ck_jit::codegen::rows
