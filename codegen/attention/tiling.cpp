#include "codegen/attention/tiling.hpp"

#include <algorithm>
#include <map>

#include "codegen/common/dtype.hpp"
#include "codegen/common/source.hpp"

namespace ck_jit::codegen::attention {

std::string Tiling::name() const {
  constexpr std::array<std::string_view, 3> kFeeds = {"", "_copied", "_wgmma"};
  return fmt::format("{}x{}_w{}x{}{}{}{}{}", rows(), tokens, waves / waves_n, waves_n,
                     kFeeds.at(static_cast<int>(feed)), holds ? "_held" : "",
                     overlaps ? "_overlapped" : "", keeps_keys ? "_kept" : "");
}

const Instruction& Job::instruction() const {
  const Signature& s = signature;
  const bool keeps = s.dtype == DType::f16 && !s.flush_denormals;
  return instruction_for(hardware.isa, s.dtype, s.dtype,
                         keeps ? Math::keep_denormals : Math::standard);
}

int Job::dotted_columns(int unit) const {
  return static_cast<int>(round_up(signature.head_dim, unit) +
                          (is_backward() ? round_up(signature.v_head_dim, unit) : 0));
}

int Job::summed_columns(const Tiling& t) const {
  return static_cast<int>((sums_heads() ? round_up(signature.head_dim, t.head_panel) : 0) +
                          (sums_values() ? round_up(signature.v_head_dim, t.value_panel) : 0));
}

int Job::terms_bytes(const Tiling& t) const {
  constexpr int kEach = 16;  // QueryTerms
  return pass == Pass::key_gradients ? t.tokens * kEach : 0;
}

bool Job::can_find_pages(int tokens) const {
  const std::int64_t page = signature.page_size;
  return page == 0 ||
         ceil_div(tokens, page) + (tokens % page == 0 ? 0 : 1) <= exchanging_lanes(hardware);
}

bool Job::can_copy(int elements) const {
  const Signature& s = signature;
  return !generic && is_half(s.dtype) && s.kv_dtype == s.dtype && !s.split_cache &&
         s.head_dim % elements == 0 && s.v_head_dim % elements == 0;
}

int head_tile_bytes(int tokens, int width) {
  return tokens * static_cast<int>(round_up(width, 64)) * 2;
}

std::vector<Tiling> rank_tilings(const Job& job, std::int64_t rows) {
  const auto ranked = [&](const std::vector<Tiling>& all) {
    std::multimap<double, Tiling> by_cost;
    for (const Tiling& t : all) {
      // One that may spill comes last.
      const double per_row =
          static_cast<double>(ceil_div(rows, t.rows())) / static_cast<double>(rows);
      by_cost.emplace(std::max(-t.spare_registers, 0) * 1e6 + t.cycles / t.tokens * per_row, t);
    }
    std::vector<Tiling> tilings;
    for (const auto& [cost, t] : by_cost) {
      if (tilings.empty() || t.spare_registers >= 0) tilings.push_back(t);
    }
    return tilings;
  };
  // So few rows only stream the keys, and small workgroups start sooner.
  const bool streams = rows <= kStreamingRows && !job.signature.may_share_kv();
  for (const auto tilings_of :
       {streams ? copied_tilings : hopper_tilings, streams ? hopper_tilings : copied_tilings}) {
    std::vector<Tiling> tilings = ranked(tilings_of(job));
    if (!tilings.empty() && tilings.front().spare_registers >= 0) return tilings;
  }
  return ranked(staged_tilings(job));
}

}  // namespace ck_jit::codegen::attention
