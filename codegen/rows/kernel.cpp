#include "codegen/rows/kernel.hpp"

#include <algorithm>
#include <utility>

#include "codegen/common/dtype.hpp"
#include "codegen/common/grid.hpp"
#include "codegen/rows/arguments.hpp"
#include "codegen/rows/problem.hpp"

namespace ck_jit::codegen::rows {

using std::int64_t;

RowKernel::RowKernel(Signature signature, Blueprint blueprint, Target target)
    : signature_(std::move(signature)),
      blueprint_(std::move(blueprint)),
      target_(std::move(target)),
      entries_(signature_, blueprint_) {}

std::size_t RowKernel::workspace_bound(int64_t m, int64_t n, Card card) const {
  return rows::workspace_bound(signature_, blueprint_, {m, n, true, true, card});
}

std::vector<Figure> RowKernel::figures(const Problem& problem, Card card) const {
  const ck_jit_rows_problem& p = description_of(problem);
  const Schedule plan =
      schedule_of(signature_, blueprint_, {p.m, p.n, signature_.gradients() > 0, true, card});
  const int64_t rounds = std::max<int64_t>(ceil_div(plan.blocks, card.compute_units), 1);
  return {{"splits", std::max<int64_t>(plan.split.slices, 1)},
          {"fill",
           static_cast<double>(plan.blocks) / static_cast<double>(rounds * card.compute_units)}};
}

bool RowKernel::accepts(const Call& call) const {
  const auto& bound = call.params<Bound>();
  if (blueprint_.needs_whole_packets && bound.params.n % blueprint_.width != 0) return false;
  const bool is_ragged = blueprint_.singles > 0;
  if (is_ragged && bound.params.n < 2U * blueprint_.width) return false;
  return !target_.is_nvidia() ||
         blueprint_.width <= (is_ragged ? bound.ragged_width : bound.aligned_width);
}

// Memory bounds every kernel, and single elements also cost instructions.
double RowKernel::seconds(const Call& call) const {
  const Params& p = call.params<Bound>().params;
  const double bytes = static_cast<double>(p.m) * (signature_.backward ? 3 : 2) *
                       static_cast<double>(bytes_of(signature_.x, signature_.row_length(p.n)));
  return (2e-6 + bytes / (target_.hardware.gigabytes_per_second * 1e9)) *
         (1 + 0.5 / blueprint_.width + 0.01 * blueprint_.singles);
}

std::size_t RowKernel::workspace_bytes(const Call& call) const {
  return schedule(call, true).workspace_bytes();
}

void RowKernel::launch(Call& call, Launcher& launcher) const {
  using namespace device::rows;
  const Blueprint& b = blueprint_;
  const Schedule plan = schedule(call, call.workspace != nullptr);
  Params& p = call.params<Bound>().params;
  const auto workspace = reinterpret_cast<std::uintptr_t>(call.workspace);
  p.split = plan.split;
  p.split.mailbox = (workspace + kWorkspaceAlignment - 1) & ~(kWorkspaceAlignment - 1);
  p.columns = {p.split.mailbox + plan.mailbox_bytes, static_cast<std::uint32_t>(plan.parts)};
  p.blocks = plan.blocks;
  const auto run = [&](int entry, const Grid& grid) { launcher.launch(entry, grid, &p, sizeof p); };

  // This comes first, as dx may take the place of dy.
  const int64_t columns = signature_.columns(p.n);
  if (plan.sums_columns_apart) {
    run(entries_.sum_columns,
        grid(b.tiles_of(columns), plan.parts, b.tile_threads, b.tile_lds_bytes));
    p.columns.parts = 0;
  }
  if (p.split.slots > 0) {
    run(entries_.clear_mailbox, grid(ceil_div(p.split.slots, kClearThreads), 1, kClearThreads, 0));
  }
  if (plan.blocks > 0) run(0, grid(plan.blocks, 1, b.threads, b.lds_bytes));
  if ((p.dweight != 0 || p.dbias != 0) && plan.parts != 1) {
    p.columns.parts = plan.parts;
    run(entries_.finish_columns,
        grid(ceil_div(columns, kFinishColumns), signature_.gradients(), kFinishThreads,
             static_cast<int>(bytes_of(signature_.real(), kFinishThreads))));
  }
}

Schedule RowKernel::schedule(const Call& call, bool has_workspace) const {
  const Params& p = call.params<Bound>().params;
  return schedule_of(signature_, blueprint_,
                     {p.m, p.n, p.dweight != 0 || p.dbias != 0, has_workspace, call.card});
}

Grid RowKernel::grid(int64_t blocks, int64_t depth, int threads, int lds_bytes) const {
  Grid grid = listed_grid(target_, blocks, threads, lds_bytes);
  grid.blocks[2] = depth;
  return grid;
}

}  // namespace ck_jit::codegen::rows
