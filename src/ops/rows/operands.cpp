#include "src/ops/rows/operands.hpp"

#include <algorithm>
#include <cmath>
#include <random>

#include "codegen/common/dtype.hpp"
#include "codegen/rows/problem.hpp"
#include "src/ops/rows/bounds.hpp"

namespace ck_jit::check {
namespace {

using codegen::member_at;
using codegen::rows::Signature;
using codegen::rows::TensorSpec;
using std::int64_t;

// The backward pass takes what was saved on trust, so that need only be of the right size.
double draw(const Signature& s, const TensorSpec& spec, const RowTrialOptions& options,
            std::mt19937_64& random) {
  const double normal = std::normal_distribution<double>()(random);
  const std::string_view name = spec.is_operand() ? std::string_view() : spec.name;
  if (name == "x") return options.mean + normal;
  if (name == "mean") return options.mean + normal / 8;
  if (name == "rstd") return std::exp(normal / 4);
  if (name != "y") return normal;
  const double logarithm = normal - std::log(static_cast<double>(options.n) + 1);
  return s.log ? logarithm : std::exp(logarithm);
}

}  // namespace

RowOperands::RowOperands(const codegen::Problem& problem, const RowTrialOptions& options)
    : signature_(codegen::rows::signature_of(codegen::rows::description_of(problem))),
      options_(options) {
  if (options_.m == unset) options_.m = codegen::rows::description_of(problem).m;
  if (options_.n == unset) options_.n = codegen::rows::description_of(problem).n;
  std::mt19937_64 random(options.seed);
  for (const TensorSpec& spec : tensors_of(signature_)) {
    if (spec.use == TensorSpec::absent) continue;
    if (spec.use == TensorSpec::optional_output && !options.optional_outputs) continue;
    const auto [rows, columns] = spec.extent(signature_, m(), n());
    const int64_t unit = codegen::packing_of(spec.dtype);
    const Geometry geometry =
        Geometry::matrix(rows, columns, columns + (spec.has_ld() ? options.padding * unit : 0),
                         options.offset * unit);
    const auto next = [&] { return draw(signature_, spec, options_, random); };
    entries_.push_back({spec, spec.is_written() ? Tensor(spec.name, spec.dtype, geometry)
                                                : Tensor(spec.name, spec.dtype, geometry, next)});
  }
}

const Tensor* RowOperands::find(std::string_view name) const {
  const auto found = std::find_if(entries_.begin(), entries_.end(), [&](const Entry& entry) {
    return !entry.spec.is_operand() && entry.spec.name == name;
  });
  return found == entries_.end() ? nullptr : &found->tensor;
}

double RowOperands::operand(std::size_t index, int64_t row, int64_t column) const {
  const Tensor& tensor =
      entries_[entries_.size() - signature_.epilogue.operands.size() + index].tensor;
  const Geometry& g = tensor.geometry();
  return tensor.at({}, std::min(row, g.rows - 1), std::min(column, g.columns - 1));
}

const void* RowOperands::upload(DeviceCopy& copy) const {
  auto& args = copy.keep(ck_jit_rows_args CK_JIT_ROWS_ARGS_INIT);
  auto& operands = copy.keep(std::vector<ck_jit_operand>());
  for (const auto& [spec, tensor] : entries_) {
    void* const address = copy.upload(tensor);
    const int64_t ld = spec.has_ld() ? tensor.geometry().ld : 0;
    if (spec.is_operand()) {
      operands.push_back(ck_jit_device_operand(spec.name.c_str(), address));
      operands.back().ld = ld;
    } else {
      member_at<void*>(args, spec.pointer) = address;
      if (spec.has_ld()) member_at<int64_t>(args, spec.ld) = ld;
    }
  }
  args.m = m(), args.n = n(), args.eps = kEps;
  args.operands = operands.data(), args.operand_count = operands.size();
  return &args;
}

std::vector<Output> RowOperands::outputs() const {
  constexpr int64_t kCost = 64;
  const int64_t length = signature_.row_length(n());
  std::vector<Output> list;
  for (const auto& [spec, tensor] : entries_) {
    if (!spec.is_written()) continue;
    if (spec.kind == TensorSpec::matrix || spec.kind == TensorSpec::scales) {
      list.push_back({&tensor, kCost, kCost * length});
    } else {
      const int64_t share = m() * length / std::max<int64_t>(tensor.geometry().columns, 1);
      list.push_back({&tensor, kCost * (share + 1)});
    }
  }
  return list;
}

void RowOperands::bound(const Sample& sample, const Expect& expect) const {
  RowBounds bounds(*this, sample.leeway.slack);
  for (const int64_t row : sample.rows) {
    for (const int64_t column : sample.columns) {
      expect(row, column, bounds.of(sample.output.name(), row, column));
    }
  }
}

std::string RowOperands::remark() const {
  return fmt::format("mean {}, pointer offset {}, padding {}", options_.mean, options_.offset,
                     options_.padding);
}

}  // namespace ck_jit::check
