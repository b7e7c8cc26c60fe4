#include "src/ops/gemm/operands.hpp"

#include <algorithm>
#include <cmath>
#include <random>
#include <set>

#include "codegen/common/dtype.hpp"
#include "codegen/common/errors.hpp"
#include "codegen/gemm/operation.hpp"
#include "codegen/gemm/problem.hpp"

namespace ck_jit::check {
namespace {

using codegen::Indexing;
using std::int64_t;
using Random = std::mt19937_64;
using Draw = std::function<double()>;

/// The root mean square of a type's random values.
double typical(DType type) {
  switch (type) {
    case DType::i8: return 40;
    case DType::i32: return 1000;
    case DType::u4: return 4.6;
    case DType::f4e2m1: return 2.5;
    default: return 1;
  }
}

Draw normal(Random& random, DType type, double gain = 1) {
  if (type == DType::u4) return [&random] { return static_cast<double>(random() % 16); };
  return [&random, bell = std::normal_distribution(0.0, typical(type) * gain)]() mutable {
    return bell(random);
  };
}

/// Elements of A or B. Some f16 are subnormal, unless the problem lets the kernel flush them, and a
/// few are large, as gfx90a treats both apart.
Draw factors(Random& random, const GemmProblem& p, DType type, double gain) {
  Draw draw = normal(random, type, gain);
  if (type != DType::f16) return draw;
  return [&random, draw, flushes = p.math == Math::flush_denormals] {
    const std::uint64_t kind = random() % 4096;
    const double value = draw() * (kind == 0 ? 100 : kind < 64 ? 0x1p-15 : 1);
    return flushes && std::abs(value) < 0x1p-14 ? 0 : value;
  };
}

/// Powers of two must differ by more than other scales for a wrong one to show.
Draw around(Random& random, DType type, double centre) {
  if (type == DType::f8e8m0)
    return [&random, centre] { return std::ldexp(centre, static_cast<int>(random() % 4) - 2); };
  centre = type == DType::f8e4m3 ? std::max(centre, 0x1p-6) : centre;
  return [&random, centre] { return centre * std::uniform_real_distribution(0.5, 1.5)(random); };
}

Draw zero_points(Random& random, DType weights) {
  const int centre = weights == DType::u4 ? 8 : 0;
  return [&random, centre] { return centre + static_cast<int>(random() % 9) - 4; };
}

/// Factors that bring sums to about 1, where activations bend and narrow types do not saturate.
struct Gains {
  double b = 1, a_scale = 1, b_scale = 1;
};

Gains choose_gains(const GemmProblem& p) {
  const double wanted = p.d.dtype == DType::i8 || p.d.dtype == DType::i32 ? 16 : 1;
  const double growth = std::sqrt(static_cast<double>(std::clamp<int64_t>(p.k, 1, 4096)));
  const double gain = wanted / (growth * typical(p.a.dtype) * typical(p.b.dtype));
  const bool a_scaled = p.a_scale.scaling != Scaling::none;
  const bool b_scaled = p.b_scale.scaling != Scaling::none;
  if (a_scaled && b_scaled) return {1, 1 / typical(p.a.dtype), gain * typical(p.a.dtype)};
  if (a_scaled || b_scaled) return {1, gain, gain};
  return {codegen::bits_of(p.b.dtype) >= 16 ? gain : 1, 1, 1};
}

int64_t divided_size(const GemmProblem& p) {
  return p.groups.grouping == Grouping::depth ? p.k : p.m;
}

/// Uneven, with about one group in four empty. An even seed also leaves the last rows idle.
std::vector<std::int32_t> draw_group_offsets(const GemmProblem& p, std::uint64_t seed) {
  Random random(seed);
  const int64_t extent = divided_size(p);
  const int64_t rows = seed % 2 == 0 ? extent - codegen::ceil_div(extent, 8) : extent;
  std::vector<std::int32_t> offsets = {0};
  for (int64_t i = 1; i < p.groups.count; ++i) {
    offsets.push_back(i % 4 == 2 ? offsets.back() : static_cast<int>(random() % (rows + 1)));
  }
  offsets.push_back(static_cast<std::int32_t>(rows));
  std::sort(offsets.begin(), offsets.end());
  return offsets;
}

std::vector<std::int32_t> choose_group_offsets(const GemmProblem& p,
                                               const GemmTrialOptions& options) {
  if (p.groups.grouping == Grouping::none) return {0, static_cast<std::int32_t>(p.m)};
  const std::vector<std::int32_t>& given = options.group_offsets;
  if (given.empty()) return draw_group_offsets(p, options.seed);
  if (static_cast<int64_t>(given.size()) != p.groups.count + 1 || given.front() < 0 ||
      given.back() > divided_size(p) || !std::is_sorted(given.begin(), given.end())) {
    reject("a trial needs {} ascending group offsets from 0 to {}", p.groups.count + 1,
           divided_size(p));
  }
  return given;
}

/// At least 1.
int64_t groups_with_rows(const std::vector<std::int32_t>& offsets) {
  const std::set<std::int32_t> ends(offsets.begin(), offsets.end());
  return std::max<int64_t>(static_cast<int64_t>(ends.size()) - 1, 1);
}

/// Lays out `groups` consecutive matrices for each batch member, and spells the defaults out in
/// `matrix`.
Geometry lay_out(const GemmProblem& p, Matrix& matrix, codegen::Shape shape, int64_t offset,
                 int64_t groups = 1) {
  Geometry g;
  g.rows = shape.rows, g.columns = shape.columns, g.layout = matrix.layout, g.first = offset;
  if (matrix.ld == 0) matrix.ld = std::max<int64_t>(g.line_length(), 1);
  g.ld = matrix.ld;
  g.group = {groups, g.ld * g.line_count()};
  const int64_t packed = g.group.stride * groups;
  if (matrix.stride == unset) matrix.stride = packed;
  if (matrix.outer_stride == unset) {
    matrix.outer_stride = matrix.stride == 0 ? packed : matrix.stride * p.batch;
  }
  g.inner = {p.batch, matrix.stride};
  g.outer = {p.outer_batch, matrix.outer_stride};
  return g;
}

/// C lies like D up to the first level at which it is described otherwise.
void follow(const Matrix& d, Matrix& c) {
  if (c.layout != d.layout) return;
  if (c.ld == 0) c.ld = d.ld;
  if (c.ld != d.ld) return;
  if (c.stride == unset) c.stride = d.stride;
  if (c.stride == d.stride && c.outer_stride == unset) c.outer_stride = d.outer_stride;
}

/// Puts the members of a pointer array in reverse order, so that no stride from the first finds
/// them, and `gap` apart, so that their alignments differ.
void scatter(Geometry& g, int64_t gap) {
  const int64_t step = g.group.stride * g.group.count + gap;
  g.inner.stride = -step;
  g.outer.stride = -step * g.inner.count;
  g.first += step * std::max<int64_t>(g.inner.count * g.outer.count - 1, 0);
}

/// One packed set of factors for each distinct matrix of `operand`.
Geometry lay_out_scale(const GemmProblem& p, const Scale& scale, codegen::Shape shape,
                       const Geometry& operand, int64_t offset) {
  Matrix matrix{scale.dtype, scale.layout == Layout::unspecified ? operand.layout : scale.layout};
  const bool per_call = scale.scaling == Scaling::tensor;
  if (per_call || operand.inner.stride == 0) matrix.stride = 0;
  if (per_call || operand.outer.stride == 0) matrix.outer_stride = 0;
  return lay_out(p, matrix, shape, offset, operand.group.count);
}

Geometry lay_out_named(const GemmProblem& p, const codegen::ExpressionOperand& operand,
                       const GemmTrialOptions& options, int64_t groups) {
  const int64_t offset = options.offsets.operands;
  if (operand.indexing == Indexing::matrix) {
    const int64_t line = operand.layout == Layout::row_major ? p.n : p.m;
    Matrix matrix{operand.dtype, operand.layout, line + options.operand_padding};
    return lay_out(p, matrix, {p.m, p.n}, offset);
  }
  const bool by_row = operand.indexing == Indexing::by_row;
  const int64_t length = by_row ? p.m : operand.indexing == Indexing::by_column ? p.n : 1;
  Matrix vector{operand.dtype, Layout::row_major};
  const bool by_value = operand.indexing == Indexing::scalar && !options.device_scalars;
  const bool varies = options.varying_operands && !by_value && !operand.is_amax();
  if (!varies) vector.stride = vector.outer_stride = 0;
  Geometry g = lay_out(p, vector, {1, length}, offset, varies && !by_row ? groups : 1);
  if (g.group.count == 1) g.group.stride = 0;
  return g;
}

GemmProblem at_launch(const GemmProblem& problem, const GemmTrialOptions& options) {
  GemmProblem p = codegen::resolve(problem);
  if (options.m != unset) p.m = options.m;
  if (options.n != unset) p.n = options.n;
  if (options.k != unset) p.k = options.k;
  if (p.groups.grouping == Grouping::depth) p.batch = p.groups.count, p.a.stride = p.b.stride = 0;
  return p;
}

}  // namespace

GemmOperands::GemmOperands(const GemmProblem& problem, const GemmTrialOptions& trial_options)
    : options(trial_options),
      launched(at_launch(problem, options)),
      epilogue(codegen::epilogue_of(launched)),
      group_offsets(choose_group_offsets(launched, options)) {
  GemmProblem& p = launched;
  const Offsets& offsets = options.offsets;
  const std::vector<int64_t> sections = row_sections();
  const auto groups = static_cast<int64_t>(sections.size()) - 1;
  const int64_t b_columns = epilogue.gated ? 2 * p.n : p.n;
  const Gains gains = choose_gains(p);
  Random random(options.seed);

  const auto place = [&](Matrix& matrix, codegen::Shape shape, int64_t offset, int64_t count = 1) {
    offset *= codegen::packing_of(matrix.dtype);
    Geometry g = lay_out(p, matrix, shape, offset, count);
    if (p.pointer_arrays) scatter(g, offset);
    if (g.ld < g.line_length()) {
      reject("a leading dimension of {} is short of the launch's {}", g.ld, g.line_length());
    }
    return g;
  };
  const auto written_by_groups = [&](Geometry g) {
    g.idle_top = sections.front(), g.idle_bottom = p.m - sections.back();
    return g;
  };

  const Geometry a_geometry = place(p.a, {p.m, p.k}, offsets.a);
  const Geometry b_geometry = place(p.b, {p.k, b_columns}, offsets.b, groups);
  const Geometry d_geometry = written_by_groups(place(p.d, {p.m, p.n}, offsets.d));
  follow(p.d, p.c);
  const Geometry c_geometry = place(p.c, {p.m, p.n}, offsets.c);
  if (options.alpha != 0) {
    a = Tensor("A", p.a.dtype, a_geometry, factors(random, p, p.a.dtype, 1));
    b = Tensor("B", p.b.dtype, b_geometry, factors(random, p, p.b.dtype, gains.b));
  }
  d = Tensor("D", p.d.dtype, d_geometry);
  if (options.c_is_d) {
    if (p.c.dtype != p.d.dtype || p.c.layout != p.d.layout || p.c.ld != p.d.ld) {
      reject("C can be D only if it has D's type, layout and leading dimension");
    }
    if (options.beta != 0) d = Tensor("D", p.d.dtype, d_geometry, normal(random, p.d.dtype));
  } else if (options.beta != 0) {
    c = Tensor("C", p.c.dtype, c_geometry, normal(random, p.c.dtype));
  } else if (!options.null_c) {
    c = Tensor("C", p.c.dtype, c_geometry);
  }

  if (const Scale& s = p.a_scale; s.scaling != Scaling::none) {
    const codegen::Shape shape = codegen::a_scale_shape(s, p.m, p.k);
    const Geometry g = lay_out_scale(p, s, shape, a_geometry, offsets.scales);
    a_scale = Tensor("a_scale", s.dtype, g, around(random, s.dtype, gains.a_scale));
  }
  if (const Scale& s = p.b_scale; s.scaling != Scaling::none) {
    const codegen::Shape shape = codegen::b_scale_shape(s, p.k, b_columns);
    const Geometry g = lay_out_scale(p, s, shape, b_geometry, offsets.scales);
    b_scale = Tensor("b_scale", s.dtype, g, around(random, s.dtype, gains.b_scale));
    if (s.zero_points) b_zero = Tensor("b_zero", s.dtype, g, zero_points(random, p.b.dtype));
  }

  for (const codegen::ExpressionOperand& operand : epilogue.operands) {
    const Geometry g = lay_out_named(p, operand, options, groups);
    if (operand.is_amax()) {
      named.emplace_back(operand.name, operand.dtype, g, std::vector<double>{0});
      continue;
    }
    named.push_back(operand.output
                        ? Tensor(operand.name, operand.dtype, written_by_groups(g))
                        : Tensor(operand.name, operand.dtype, g, normal(random, operand.dtype)));
  }
}

std::vector<int64_t> GemmOperands::row_sections() const {
  if (launched.groups.grouping != Grouping::rows) return {0, launched.m};
  return {group_offsets.begin(), group_offsets.end()};
}

std::vector<Output> GemmOperands::outputs() const {
  constexpr int64_t kEpilogueCost = 64;
  const int64_t cost = launched.k * (epilogue.gated ? 2 : 1) + kEpilogueCost;
  const std::vector<int64_t> groups = row_sections();
  std::vector<Output> all = {{&d, cost, 0, groups}};
  for (std::size_t i = 0; i < named.size(); ++i) {
    if (epilogue.operands[i].is_amax()) {
      all.push_back({&named[i]});
    } else if (epilogue.operands[i].output) {
      all.push_back({&named[i], cost, 0, groups});
    }
  }
  return all;
}

std::string GemmOperands::remark() const {
  return fmt::format("alpha {}, beta {}, pointer offset {}", options.alpha, options.beta,
                     options.offsets.a);
}

codegen::Work GemmOperands::work(const codegen::Problem& problem) const {
  GemmProblem p = *codegen::as_gemm(problem);
  if (p.groups.grouping == Grouping::rows) p.groups.count = groups_with_rows(group_offsets);
  return codegen::Gemm(p).work();
}

double GemmOperands::share_touched() const {
  if (launched.groups.grouping != Grouping::rows) return 1;
  return static_cast<double>(groups_with_rows(group_offsets)) /
         static_cast<double>(group_offsets.size() - 1);
}

}  // namespace ck_jit::check
