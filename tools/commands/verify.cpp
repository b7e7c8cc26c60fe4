// Runs problems through the public API on random operands, and checks them against float64.
#include <ck_jit/ck_jit.hpp>

#include <algorithm>

#include "codegen/gemm/operation.hpp"
#include "codegen/gemm/problem.hpp"
#include "codegen/gemm/problem_text.hpp"
#include "src/ops/gemm/trial.hpp"
#include "src/platform/select.hpp"
#include "tools/cli/problem_options.hpp"
#include "tools/commands/commands.hpp"

namespace ck_jit::tools {
namespace {

using check::TrialOptions;
using std::int64_t;

/// Each type, layout and feature once, at sizes that leave partial tiles.
std::vector<ListedProblem> standard_suite() {
  std::vector<ListedProblem> suite;
  const auto add = [&](const char* label, const std::string& text) {
    suite.push_back({codegen::make_gemm(codegen::from_text(text)), label, "the standard suite"});
  };
  for (const char* type :
       {"f64", "f32", "f16", "bf16", "i8", "f8e4m3", "f8e5m2", "f8e4m3fnuz", "f8e5m2fnuz"}) {
    add("type", fmt::format("m=300; n=272; k=336; dtype={}", type));
  }
  for (const char* layout : {"rrr", "rcr", "crr", "ccr", "rrc", "rcc", "crc", "ccc"}) {
    add("ragged", fmt::format("m=131; n=77; k=203; dtype=f16; layout={}", layout));
  }
  add("decode", "m=1..16; n=512; k=4096; dtype=bf16");
  add("tf32", "m=130; n=136; k=72; dtype=f32; math=tf32");
  add("batch", "m=33; n=72; k=64; dtype=f16; batch=3; outer_batch=2; stride_b=0");
  add("pointers", "m=33; n=72; k=64; dtype=f16; batch=3; pointer_arrays=true");
  const std::string layer = "m=70; n=264; k=256; ";
  add("epilogue", layer + "dtype=bf16; epilogue=gelu(acc + bias[n]) + residual[m,n]");
  add("gated", layer + "dtype=bf16; epilogue=silu(gate) * up");
  add("scales", layer + "dtype=i8; a_scale=channel; b_scale=channel");
  add("scales", layer + "dtype=f8e4m3; a_scale=group:128; b_scale=block:128");
  add("weights", layer + "dtype=f16; b_dtype=u4; b_scale=group:128:f16:zeros");
  add("experts", layer + "dtype=bf16; groups=5");
  return suite;
}

/// A range's ends, and one size past each power of two between, where the kernel may change.
std::vector<int64_t> sizes_to_try(int64_t size, const SizeRange& range, int64_t unit) {
  if (range.sizing != Sizing::dynamic) return {size};
  const int64_t last = range.max == max_size ? std::max<int64_t>(size, 4097) : range.max;
  std::vector<int64_t> sizes;
  const auto add = [&](int64_t wanted) {
    const int64_t usable = codegen::round_up(wanted, unit);
    if (usable <= range.max && (sizes.empty() || usable > sizes.back())) sizes.push_back(usable);
  };
  add(range.min);
  for (int64_t power = 8; power <= 4096 && power < last; power *= 2) add(power + 1);
  add(last / unit * unit);
  if (sizes.empty()) sizes.push_back(size);
  return sizes;
}

/// A plain launch at each size. Then, at a middle one, alpha and beta, and misaligned pointers.
std::vector<TrialOptions> launches_of(const GemmProblem& p, std::uint64_t seed, bool quick) {
  const std::vector<int64_t> m = sizes_to_try(p.m, p.m_range, 1),
                             n = sizes_to_try(p.n, p.n_range, 1);
  const std::vector<int64_t> k = sizes_to_try(p.k, p.k_range, codegen::unit_of_k(p));
  std::vector<TrialOptions> launches(std::max({m.size(), n.size(), k.size()}));
  for (std::size_t i = 0; i < launches.size(); ++i) {
    launches[i].m = m[i % m.size()], launches[i].n = n[i % n.size()],
    launches[i].k = k[i % k.size()];
    launches[i].seed = seed + i;
  }
  if (quick) return launches;

  TrialOptions other = launches[launches.size() / 2];
  other.seed = seed + launches.size();
  other.alpha = -2, other.beta = codegen::epilogue_of(p).gated ? 0 : 3;
  launches.push_back(other);
  other.offsets = {1, 1, 1, 1, 1, 1};
  launches.push_back(other);
  return launches;
}

class Verifier {
 public:
  explicit Verifier(Command& command) {
    add_device_option(command, device_);
    command.option("--seed", seed_, "Of the random operands").shown_as("N");
    command.flag("--quick", quick_, "Leave out the launches with beta and misaligned pointers");
    command.flag("--json", json_, "Print JSON");
    problems_ = &command.make<ProblemOptions>(command);
  }

  int run() const {
    const ProblemList list =
        problems_->empty() ? ProblemList{standard_suite(), {}, {}} : problems_->read();
    const runtime::Options options = runtime::Options::from_environment(device_settings(device_));
    runtime::Platform& platform = runtime::select_platform(options);
    Context context;
    if (!device_.empty()) context = Context{{"device", device_}};
    const Record device = describe_device(platform, platform.current_device());
    if (!json_) print_fields({{"ck_jit", ck_jit_version()}, {"device", device}});

    std::vector<Record> rows;
    int64_t failed = 0;
    for (const ListedProblem& listed : list.for_target(current_target(options))) {
      const Outcome outcome = verify(platform, context, *as_gemm(*listed.problem));
      failed += outcome.fault.empty() ? 0 : 1;
      Record& row = rows.emplace_back(problem_columns(listed));
      row.insert(row.end(), {{"ok", outcome.fault.empty()},
                             {"launches", outcome.launches},
                             {"checked", outcome.checked},
                             {"worst", outcome.worst},
                             {"fault", outcome.fault}});
      if (!json_) print_outcome(listed, outcome);
    }
    const auto count = static_cast<int64_t>(rows.size());
    if (json_) {
      print_json(Record{{"version", ck_jit_version()},
                        {"device", device},
                        {"problems", count},
                        {"failed", failed},
                        {"results", rows}});
    } else {
      fmt::print("{}: {} right, {} failed\n", count_of(count, "problem"), count - failed, failed);
    }
    return failed == 0 ? kSuccess : kFailure;
  }

 private:
  struct Outcome {
    int64_t launches = 0, checked = 0;
    double worst = 0;
    std::string fault;
  };

  Outcome verify(runtime::Platform& platform, Context& context, const GemmProblem& problem) const {
    Outcome outcome;
    for (const TrialOptions& launch : launches_of(problem, seed_, quick_)) {
      ++outcome.launches;
      try {
        const check::Trial trial(platform, problem, launch);
        gemm(context, problem, trial.args());
        const check::Verdict verdict = trial.check();
        outcome.checked += verdict.checked;
        outcome.worst = std::max(outcome.worst, verdict.worst);
        outcome.fault = verdict.message;
      } catch (const Error& error) {
        // These would be the same for every problem.
        if (error.status() == Status::no_compiler || error.status() == Status::unknown_target)
          throw;
        outcome.fault = error.what();
      }
      if (outcome.fault.empty()) continue;
      outcome.fault = fmt::format("at {} x {} x {}, alpha {}, beta {}, pointer offset {}: {}",
                                  launch.m, launch.n, launch.k, launch.alpha, launch.beta,
                                  launch.offsets.a, outcome.fault);
      break;
    }
    return outcome;
  }

  /// At once, so that a GPU's fault, which ends the process, leaves the results before it.
  static void print_outcome(const ListedProblem& listed, const Outcome& outcome) {
    const std::string problem = codegen::to_text(*listed.problem);
    if (outcome.fault.empty()) {
      fmt::print("ok    {}  ({} elements, {:.0f}% of the error bound)\n", problem, outcome.checked,
                 100 * outcome.worst);
    } else {
      fmt::print("FAIL  {}  ({})\n      {}\n", problem, listed.origin, outcome.fault);
    }
    std::fflush(stdout);
  }

  std::string device_;
  int64_t seed_ = 1;
  bool quick_ = false, json_ = false;
  const ProblemOptions* problems_ = nullptr;
};

}  // namespace

void add_verify(Command& program) {
  Command& command = program.subcommand(
      "verify", "Check products against float64; with no problem, a suite of every feature");
  auto& verifier = command.make<Verifier>(command);
  command.on_run([&verifier] { return verifier.run(); });
}

}  // namespace ck_jit::tools
