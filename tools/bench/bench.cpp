// `ck-jit bench`: times our kernels beside the vendor's library, and checks every result.
#include <ck_jit/ck_jit.hpp>

#include <algorithm>
#include <optional>

#include "codegen/common/dtype.hpp"
#include "codegen/gemm/operation.hpp"
#include "codegen/gemm/problem.hpp"
#include "codegen/gemm/problem_text.hpp"
#include "src/platform/select.hpp"
#include "tools/bench/candidates.hpp"
#include "tools/bench/measurement.hpp"
#include "tools/bench/timing.hpp"
#include "tools/cli/jobs.hpp"
#include "tools/cli/problem_options.hpp"
#include "tools/commands/commands.hpp"

namespace ck_jit::tools {
namespace {

// A library may round partial sums, and the value before an activation, to the output's type.
constexpr double kPeerSlack = 4096;

struct BenchOptions {
  explicit BenchOptions(Command& command) : problems(command) {
    add_device_option(command, device);
    command.option("--peer", peer, "The library to time (default: the usual one for this GPU)")
        .one_of({"hipblaslt", "rocblas", "cublaslt"});
    command.option("--peer-choices", peer_choices, "How many of the vendor's choices to time")
        .within(0, 64);
    command.option("--candidates", candidates, "Also time this many of the cost model's best tiles")
        .within(0, 10000);
    command.option("--rounds", rounds, "Replays of each graph; the median counts").within(1, 1000);
    command.option("--tflops", tflops, "The device's best rate, for the floor").within(0, 1e6);
    command.option("--bandwidth", bandwidth, "Its best GB/s, for the floor").within(0, 1e6);
    command.flag("--tuned", tuned, "Use the cache, with what `ck-jit tune` stored there");
    command.flag("--json", json, "Print one JSON object");
  }

  ProblemOptions problems;
  std::string device, peer;
  int peer_choices = 8, candidates = 0, rounds = 15;
  double tflops = 0, bandwidth = 0;
  bool tuned = false, json = false;
};

std::vector<Option> context_options(const BenchOptions& options) {
  std::vector<Option> settings = {{"on_miss", "compile"}};
  if (!options.device.empty()) settings.push_back({"device", options.device});
  if (!options.tuned) settings.insert(settings.end(), {{"cache", "off"}, {"system_cache", ""}});
  return settings;
}

/// What an H100 sustains on random data. For other devices the user says.
double known_tflops(const codegen::Target& target, const GemmProblem& p) {
  if (target.hardware.isa != codegen::Isa::hopper) return 0;
  if (codegen::bits_of(p.a.dtype) <= 16 || p.math == Math::tf32) {
    return 800.0 * 16 / codegen::bits_of(p.a.dtype);
  }
  return 67;
}

class Bench {
 public:
  explicit Bench(const BenchOptions& options)
      : options_(options),
        platform_(runtime::select_platform(
            runtime::Options::from_environment(device_settings(options.device)))),
        device_(platform_.describe(platform_.current_device())),
        target_(codegen::parse_target(device_.target)),
        context_(context_options(options)),
        peer_(options.peer_choices > 0 ? open_peer(platform_, target_, options.peer) : nullptr) {
    timing_.rounds = options.rounds;
    // Four times an H100's L2, or an MI300X's last-level cache.
    timing_.rotation_bytes = std::size_t{target_.simulated     ? 0U
                                         : target_.is_nvidia() ? 200U
                                                               : 1024U}
                             << 20;
  }

  int run(const ProblemList& list) {
    std::vector<ListedProblem> problems = list.for_target(target_);
    // The context keeps the kernels, so this compiles them all at once.
    run_jobs(problems.size(), default_jobs(), [&](std::size_t i) {
      problems[i].problem = problems[i].problem->at_largest();
      plan(context_, *as_gemm(*problems[i].problem));
    });

    std::vector<Measurement> measurements;
    measurements.reserve(problems.size());
    for (const ListedProblem& listed : problems) measurements.push_back(measure(listed));
    report(measurements);
    const auto right = [](const Measurement& m) { return m.fault.empty(); };
    return std::all_of(measurements.begin(), measurements.end(), right) ? kSuccess : kFailure;
  }

 private:
  static check::TrialOptions trial_options() {
    check::TrialOptions options;
    options.null_c = true;
    options.budget = std::int64_t{1} << 23;
    return options;
  }

  static check::Verdict try_once(check::Trial& trial, const Product& product, double slack = 1) {
    trial.reset();
    product(trial.args(), nullptr);
    return trial.check(0, slack);
  }

  Measurement measure(const ListedProblem& listed) {
    const GemmProblem& problem = *as_gemm(*listed.problem);
    Measurement m;
    m.listed = listed;
    const double tflops = options_.tflops > 0 ? options_.tflops : known_tflops(target_, problem);
    const double bandwidth =
        options_.bandwidth > 0 ? options_.bandwidth : target_.hardware.gigabytes_per_second;
    check::Trial trial(platform_, problem, trial_options());
    m.floor = floor_seconds(problem, groups_in_use(trial), {tflops * 1e12, bandwidth * 1e9});
    if (problem.groups.count > 0) m.group_offsets = trial.group_offsets();

    const codegen::GemmFamily family(target_, problem, device_.card());
    codegen::GemmParams call{};
    if (!options_.tuned && family.bind(problem, detail::to_c(trial.args()), call)) {
      const codegen::GemmKernel special = family.kernel(family.bucket_of(call)),
                                generic = family.generic_kernel();
      const bool suits =
          special.accepts(call) && !prefers_generic(special, generic, call, device_.compute_units);
      m.tile = to_text((suits ? special : generic).tile);
    }
    const std::vector<Candidate> candidates =
        load_candidates(platform_, compiler_, family, problem, trial.args(), options_.candidates);

    std::vector<Product> products = {our_product(problem)};
    for (const Candidate& candidate : candidates) products.push_back(candidate.product);
    for (std::size_t i = 0; i < products.size() && m.fault.empty(); ++i) {
      const check::Verdict verdict = try_once(trial, products[i]);
      if (verdict.ok()) continue;
      m.fault = verdict.message;
      note("wrong result for {} by {}: {}", codegen::to_text(problem),
           i == 0 ? m.tile : to_text(candidates[i - 1].kernel.tile), m.fault);
    }
    if (!m.fault.empty()) return m;

    const std::size_t first_peer = products.size();
    std::optional<check::Trial> stand_in;
    for (Product& product : peer_products(trial, stand_in, m))
      products.push_back(std::move(product));

    const std::vector<double> seconds = time_in_turn(platform_, trial, products, timing_);
    m.ours = seconds[0];
    for (std::size_t i = 0; i < candidates.size(); ++i) {
      m.candidates.push_back(
          {to_text(candidates[i].kernel.tile), seconds[i + 1], candidates[i].estimate});
    }
    if (first_peer < seconds.size()) {
      m.peer = seconds[first_peer];
      m.best_peer = *std::min_element(&seconds[first_peer], &seconds.back() + 1);
    }
    return m;
  }

  Product our_product(const GemmProblem& problem) {
    const GemmPlan plan(context_, problem);
    return [plan, workspace = device_memory(platform_, plan.workspace_size())](
               GemmArgs args, runtime::Stream stream) {
      args.workspace = workspace.get(), args.workspace_size = plan.workspace_size();
      plan.run(args, stream);
    };
  }

  /// The peer's choices that give the right result. Quantised weights, which it cannot take, are
  /// held against its product with weights of A's type, on operands that `stand_in` then owns.
  std::vector<Product> peer_products(check::Trial& ours, std::optional<check::Trial>& stand_in,
                                     Measurement& m) {
    if (!peer_) return {};
    GemmProblem problem = *as_gemm(*m.listed.problem);
    if (codegen::has_quantised_weights(problem.a.dtype, problem.b.dtype)) {
      problem.b.dtype = problem.a.dtype;
      problem.b_scale = {};
      stand_in.emplace(platform_, problem, trial_options());
      stand_in->make_copies(copies_to_rotate(*stand_in, timing_));
      m.remark = fmt::format("the peer's weights are {}", codegen::name_of(problem.a.dtype));
    }
    check::Trial& trial = stand_in ? *stand_in : ours;
    std::vector<Product> products;
    for (Product& product : peer_->choices(trial.launched(), trial.args(), options_.peer_choices)) {
      if (!try_once(trial, product, kPeerSlack).ok()) {
        m.remark = "a wrong result of the peer's is left out";
      } else if (stand_in) {
        products.emplace_back(
            [&trial, product, next = 0](const GemmArgs& /*ours*/, runtime::Stream stream) mutable {
              product(trial.args(next++ % trial.copies()), stream);
            });
      } else {
        products.push_back(std::move(product));
      }
    }
    return products;
  }

  void report(const std::vector<Measurement>& measurements) const {
    std::vector<Record> rows;
    for (const Measurement& m : measurements) {
      rows.push_back(problem_row(m));
      if (options_.json && !m.group_offsets.empty()) {
        Value offsets;
        offsets.data = std::vector<Value>(m.group_offsets.begin(), m.group_offsets.end());
        rows.back().emplace_back("group_offsets", offsets);
      }
      if (m.candidates.empty()) continue;
      if (options_.json) {
        rows.back().emplace_back("candidates", candidate_rows(m));
      } else {
        fmt::print("{}\n", codegen::to_text(*m.listed.problem));
        print_table(candidate_rows(m));
        fmt::print("\n");
      }
    }
    Record summary = {{"device", describe_device(platform_, platform_.current_device())},
                      {"peer", peer_ ? Value(peer_->name()) : Value()}};
    if (options_.json) {
      summary.insert(summary.end(), {{"results", rows}, {"labels", label_rows(measurements)}});
      return print_json(summary);
    }
    print_fields(summary);
    fmt::print("\n");
    print_table(rows);
    fmt::print("\nGeometric means:\n");
    print_table(label_rows(measurements));
  }

  const BenchOptions& options_;
  runtime::Platform& platform_;
  runtime::DeviceInfo device_;
  codegen::Target target_;
  Context context_;
  runtime::Compiler compiler_;
  std::unique_ptr<Peer> peer_;
  TimingOptions timing_;
};

}  // namespace

void add_bench(Command& program) {
  Command& command = program.subcommand("bench", "Times problems beside the vendor's library");
  const auto& options = command.make<BenchOptions>(command);
  command.on_run([&options] {
    const ProblemList list = options.problems.read();
    return Bench(options).run(list);
  });
}

}  // namespace ck_jit::tools
