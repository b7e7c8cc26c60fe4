// The cost models as a module, which fit_costs.py and useful_share.py load.
#include <algorithm>
#include <cmath>
#include <cstdio>
#include <map>
#include <stdexcept>
#include <string>
#include <vector>

#include "codegen/conv/kernel.hpp"
#include "codegen/gemm/family.hpp"
#include "codegen/gemm/problem_text.hpp"
#include "src/ops/operations.hpp"
#include "src/run/choose.hpp"

namespace {

using namespace ck_jit;
using namespace ck_jit::codegen;

struct Row {
  std::shared_ptr<const GemmFamily> family;  // null if the tile was given
  Case launch;
  GemmKernel kernel;

  double seconds(const GemmKernel& x) const {
    return x.seconds(launch.sizes, launch.members, launch.compute_units);
  }
};

std::vector<Row>& rows() {
  static std::vector<Row> rows;
  return rows;
}

std::shared_ptr<const GemmFamily> family_of(const Target& target, const GemmProblem& problem,
                                            int compute_units) {
  static std::map<std::string, std::shared_ptr<const GemmFamily>> known;
  const auto family =
      std::make_shared<GemmFamily>(target, problem, target.card_with(compute_units));
  const std::string key = fmt::format("{} {} {} {}", target.id(), compute_units,
                                      static_cast<int>(problem.d.layout), family->bucket_name(0));
  return known.emplace(key, family).first->second;
}

Row product_row(const Target& target, int compute_units, const char* text, const char* tile) {
  const GemmProblem p = from_text(text);
  const auto family = family_of(target, p, compute_units);
  const Case launch = {family->oriented({p.m, p.n, p.k}), p.batch * p.outer_batch, compute_units};
  if (*tile == '\0') return {family, launch, family->usual_kernel(p)};
  return {nullptr, launch, {target, family->signature(), parse_tile(tile)}};
}

Row convolution_row(const Target& target, int compute_units, const Fields& fields,
                    const char* variant) {
  const ProblemPtr problem = ops::parse_problem(fields);
  const FamilyPtr family = problem->family(target, target.card_with(compute_units));
  const auto kernel = std::dynamic_pointer_cast<const conv::ConvKernel>(
      runtime::candidate_with(*family, family->buckets(*problem).at(0), variant));
  const std::optional<conv::AsProduct> x = kernel ? kernel->as_product(*problem) : std::nullopt;
  if (!x)
    throw std::invalid_argument(fmt::format("it has no kernel {} on a loop of GEMM's", variant));
  return {nullptr, {x->sizes, x->members, compute_units}, x->kernel};
}

// Hopper's loop has constants of its own, and the other loops share theirs.
void try_costs(GemmKernel& kernel, const double* costs, bool of_hopper) {
  kernel.trial_costs = (kernel.tile.loop->name() == "hopper") == of_hopper ? costs : nullptr;
}

}  // namespace

#pragma GCC visibility push(default)
extern "C" {

/// Adds a row, with the kernel that a launch gets if `tile` is empty. With no `compute_units` it is
/// for the target's usual card. A convolution's text starts with its `op`, and needs a tile.
/// Gives 0, or says why not and gives -1.
int add_row(const char* target_id, int compute_units, const char* text, const char* tile) try {
  const Target target = parse_target(target_id);
  if (compute_units == 0) compute_units = target.hardware.compute_units;
  const Fields fields = split_fields(text);
  rows().push_back(fields.at(0).first == "op" ? convolution_row(target, compute_units, fields, tile)
                                              : product_row(target, compute_units, text, tile));
  return 0;
} catch (const std::exception& error) {
  std::fprintf(stderr, "%s: %s\n", text, error.what());
  return -1;
}

/// Gives each row with no tile of its own the best of the whole menu, by these constants.
void choose_best(const double* costs, bool of_hopper) {
  std::map<const GemmFamily*, std::vector<Tile>> menus;
  for (Row& row : rows()) {
    if (!row.family) continue;
    std::vector<Tile>& menu = menus[row.family.get()];
    if (menu.empty()) menu = all_tiles(row.kernel.target, row.kernel.signature);
    GemmKernel rival = row.kernel;
    double least = HUGE_VAL;
    for (const Tile& tile : menu) {
      rival.tile = tile;
      try_costs(rival, costs, of_hopper);
      const double seconds = row.seconds(rival);
      if (seconds < least) least = seconds, row.kernel.tile = tile;
    }
  }
}

/// With the library's own constants if `costs` is null.
void estimate(const double* costs, bool of_hopper, double* seconds) {
  for (Row& row : rows()) {
    try_costs(row.kernel, costs, of_hopper);
    *seconds++ = row.seconds(row.kernel);
    row.kernel.trial_costs = nullptr;
  }
}

/// A figure of `ck-jit inspect` for each row, or NaN where its loop has none.
void figure(const char* name, double* values) {
  for (const Row& row : rows()) {
    const Case& x = row.launch;
    *values = NAN;
    for (const Figure& own :
         row.kernel.tile.loop->figures(row.kernel, x.sizes, x.members, x.compute_units)) {
      const double* value = std::get_if<double>(&own.value);
      if (own.name == name && value != nullptr) *values = *value;
    }
    ++values;
  }
}
}
#pragma GCC visibility pop
