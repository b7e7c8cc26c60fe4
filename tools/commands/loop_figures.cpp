#include "tools/commands/loop_figures.hpp"

#include <algorithm>
#include <deque>
#include <iterator>
#include <optional>
#include <sstream>
#include <string>
#include <vector>

#include "src/check/trial.hpp"
#include "src/ops/operations.hpp"
#include "src/platform/launcher.hpp"
#include "src/platform/sim/sim_platform.hpp"

namespace ck_jit::tools {
namespace {

struct Line {
  std::uint64_t address = 0;
  std::uint64_t branches_to = UINT64_MAX;
  double flop = 0;
  std::string mnemonic;
  std::optional<std::size_t> loads_left;  // on their way, after this wait

  bool is(std::string_view start) const { return mnemonic.rfind(start, 0) == 0; }
  bool writes_lds() const { return is("ds_write") || is("ds_store"); }
  bool loads() const { return is("global_load") || is("buffer_load"); }
};

std::optional<std::size_t> loads_left_by(const Line& line, const std::string& text) {
  if (line.is("s_wait_loadcnt")) {
    const std::size_t counts = std::stoul(text.substr(text.rfind(' ')), nullptr, 0);
    return line.is("s_wait_loadcnt_dscnt") ? counts >> 8 : counts;
  }
  constexpr std::string_view kCounter = "vmcnt(";
  const std::size_t at = text.find(kCounter);
  if (at == std::string::npos) return {};
  return std::stoul(text.substr(at + kCounter.size()));
}

// Takes three turns, as a load may be on its way for two.
void follow_turns(const std::vector<Line>& loop, LoopCount& count) {
  std::deque<int> sent;
  int now = 0, last_load = 0, vector_run = 0;
  count.least_flight = 3 * count.matrix;
  for (std::size_t i = 0; i < 3 * loop.size(); ++i) {
    const Line& line = loop[i % loop.size()];
    if (line.flop > 0) {
      ++now;
      vector_run = 0;
    } else if (line.is("v_")) {
      count.vector_run = std::max(count.vector_run, ++vector_run);
    } else if (line.loads()) {
      count.load_gap = std::max(count.load_gap, now - last_load);
      sent.push_back(last_load = now);
    }
    for (; sent.size() > line.loads_left.value_or(sent.size()); sent.pop_front())
      count.least_flight = std::min(count.least_flight, now - sent.front());
  }
}

// Without the arithmetic that a branch may skip, such as attention's masking and rescaling.
std::vector<Line> usual_turn(const std::vector<Line>& loop) {
  std::vector<Line> turn;
  for (auto line = loop.begin(); line != loop.end();) {
    turn.push_back(*line);
    const auto target = !line->is("s_cbranch")
                            ? loop.end()
                            : std::find_if(line + 1, loop.end(), [&](const Line& x) {
                                return x.address == line->branches_to;
                              });
    const auto works = [](const Line& x) { return x.flop > 0 || x.loads() || x.writes_lds(); };
    line = target != loop.end() && std::none_of(line, target, works) ? target : line + 1;
  }
  return turn;
}

LoopCount count_of(const std::vector<Line>& loop) {
  LoopCount count;
  for (const Line& line : loop) {
    ++(line.flop > 0 ? count.matrix : count.other);
    count.mflop += line.flop / 1e6;
    if (line.loads()) ++count.loads;
    if (line.is("ds_read") || line.is("ds_load")) ++count.lds_reads;
    if (line.writes_lds()) ++count.lds_writes;
    if (line.mnemonic == "s_barrier" || line.is("s_barrier_wait")) ++count.barriers;
  }
  follow_turns(loop, count);
  return count;
}

// A matrix instruction names its shape, as in v_mfma_f32_16x16x32_bf16.
double flop_of(const std::string& mnemonic) {
  if (mnemonic.rfind("v_mfma", 0) != 0 && mnemonic.rfind("v_wmma", 0) != 0) return 0;
  std::istringstream shape(mnemonic.substr(mnemonic.rfind('_', mnemonic.find('x')) + 1));
  int m = 0, n = 0, k = 0;
  char times = 0;
  shape >> m >> times >> n >> times >> k;
  return 2.0 * m * n * k;
}

std::vector<Line> instructions_of(std::string_view disassembly) {
  std::vector<Line> lines;
  std::istringstream all{std::string(disassembly)};
  for (std::string text; std::getline(all, text);) {
    Line line;
    if (text.rfind("  ", 0) != 0 ||
        !(std::istringstream(text) >> std::hex >> line.address >> line.mnemonic))
      continue;
    // Addresses start again with the next kernel function.
    if (!lines.empty() && line.address < lines.back().address) break;
    line.flop = flop_of(line.mnemonic);
    line.loads_left = loads_left_by(line, text);
    constexpr std::string_view kTarget = "; to ";
    if (const auto at = text.find(kTarget); at != std::string::npos) {
      line.branches_to = std::stoull(text.substr(at + kTarget.size()), nullptr, 16);
    }
    lines.push_back(line);
  }
  return lines;
}

class FirstWorkgroup final : public codegen::Launcher {
 public:
  FirstWorkgroup(runtime::Platform& platform, const runtime::Module& module)
      : whole_(platform, module, nullptr) {}

  void launch(int entry, const codegen::Grid& grid, const void* argument,
              std::size_t bytes) override {
    if (entry == 0) whole_.launch(entry, {{1, 1, 1}, grid.threads}, argument, bytes);
  }
  codegen::TensorMap encode(const codegen::TensorView& view) override {
    return whole_.encode(view);
  }

 private:
  runtime::StreamLauncher whole_;
};

/// The kernel of a simulated family that is `real` but for its target.
codegen::KernelPtr twin_of(const codegen::Kernel& real, const codegen::Family& family,
                           const codegen::Problem& problem) {
  if (family.generic() && family.generic()->name() == real.name()) return family.generic();
  for (const int bucket : family.buckets(problem)) {
    for (const codegen::KernelPtr& kernel : family.kernels(bucket)) {
      if (kernel->name() == real.name()) return kernel;
    }
  }
  return nullptr;
}

}  // namespace

LoopCount count_main_loop(std::string_view disassembly) {
  const std::vector<Line> lines = instructions_of(disassembly);
  LoopCount best;
  for (const Line& end : lines) {
    // What lies after the end is seldom run, and its jumps back close no loop.
    if (end.is("s_endpgm") && best.matrix > 0) break;
    std::vector<Line> loop;
    if (end.branches_to > end.address) continue;
    std::copy_if(lines.begin(), lines.end(), std::back_inserter(loop), [&](const Line& line) {
      return end.branches_to <= line.address && line.address <= end.address;
    });
    const LoopCount count = count_of(usual_turn(loop));
    if (count.matrix > best.matrix || (count.matrix == best.matrix && count.other < best.other))
      best = count;
  }
  return best;
}

runtime::sim::Traffic simulate_traffic(const codegen::Kernel& kernel,
                                       const codegen::Problem& problem, codegen::Card card,
                                       runtime::Compiler& compiler) {
  codegen::Target target = kernel.target();
  target.simulated = true;
  const codegen::FamilyPtr family = problem.family(target, card);
  const codegen::KernelPtr simulated = twin_of(kernel, *family, problem);
  runtime::sim::Traffic traffic;
  const auto platform = runtime::make_sim_platform(target.id(), &traffic);
  const check::Trial trial(*platform, ops::reference_of(problem).usual(problem));
  codegen::Call call;
  if (!simulated || !family->bind(problem, trial.args(), call) || !simulated->accepts(call))
    return {};

  const runtime::Binary binary = compiler.compile(target, simulated->source());
  const auto module = platform->load(binary.code, binary.entries);
  call.workspace_size = simulated->workspace_bytes(call);
  const auto workspace = check::device_memory(*platform, call.workspace_size);
  call.workspace = workspace.get();
  FirstWorkgroup launcher(*platform, *module);
  simulated->launch(call, launcher);
  return traffic;
}

Record loop_figures(const LoopCount& count) {
  Record figures = {{"loop_matrix", count.matrix},
                    {"loop_other", count.other},
                    {"other_per_mflop", count.other / count.mflop},
                    {"loop_lds_writes", count.lds_writes},
                    {"least_flight", static_cast<double>(count.least_flight) / count.matrix}};
  if (count.matrix == 0) std::fill(figures.begin(), figures.end(), nullptr);
  return figures;
}

Record traffic_figures(const runtime::sim::Traffic& traffic) {
  if (traffic.fetched_bytes == 0) return Record::object();
  return {{"bank_conflicts", traffic.lds_conflict_cycles},
          {"line_use",
           static_cast<double>(traffic.used_bytes) / static_cast<double>(traffic.fetched_bytes)}};
}

}  // namespace ck_jit::tools
