#include "tools/warm/warm.hpp"

#include <algorithm>
#include <atomic>
#include <chrono>
#include <csignal>
#include <set>

#include "codegen/common/operation.hpp"
#include "src/service/locations.hpp"
#include "src/service/warm_file.hpp"
#include "tools/cli/jobs.hpp"
#include "tools/cli/problem_options.hpp"
#include "tools/cli/targets.hpp"
#include "tools/warm/progress.hpp"
#include "tools/warm/shard.hpp"
#include "tools/warm/tunings.hpp"

namespace ck_jit::tools {
namespace {

using runtime::WarmFile;

std::atomic<int> caught_signal = 0;

/// The first Ctrl-C, or a scheduler's SIGTERM, stops the run in good order. A second one kills it.
void catch_interruptions() {
  struct sigaction action = {}, previous = {};
  action.sa_handler = [](int number) { caught_signal = number; };
  action.sa_flags = SA_RESTART | SA_RESETHAND;
  for (const int number : {SIGINT, SIGTERM}) {
    sigaction(number, nullptr, &previous);
    if (previous.sa_handler != SIG_IGN) sigaction(number, &action, nullptr);
  }
}

enum class State { missing, cached, compiled, failed };

struct Task {
  runtime::KernelRequest request;
  std::string origin;
  std::optional<runtime::StoredTuning> tuning = {};
  State state = State::missing;
  bool unpinned = false;  // an application compiled it: missing, but with no need of a compiler
};

class Warmer {
 public:
  explicit Warmer(Command& program) {
    program.option("--arch", archs_, "Targets, such as gfx942,gfx1100 or all (default: this GPU)")
        .shown_as("TARGET")
        .suggests(suggested_targets());
    program.option("--cache", path_, "The file to fill (default: CK_JIT_CACHE, or the user's own)")
        .shown_as("FILE");
    program.option("-j,--jobs", jobs_, "Compilers at once (default: what CPUs and memory allow)")
        .within(1, 1024)
        .shown_as("N");
    program.flag("--dry-run", dry_run_, "List the kernels and which are missing; compile nothing");
    program.flag("--check", check_, "Exit with 1 if a kernel is missing; compile nothing");
    program.flag("--generic", generic_, "Only the generic kernels, which take any size");
    program.option("--shard", shard_, "Only part I (from 0) of N; auto asks Slurm or MPI")
        .shown_as("I/N");
    program.flag("--json", json_, "Print the result as one JSON object");
    problems_ = &program.make<ProblemOptions>(program);
  }

  int run() {
    const auto start = std::chrono::steady_clock::now();
    const Shard shard = shard_.empty() ? Shard() : Shard::parse(shard_, runtime::environment);
    const std::vector<codegen::Target> targets = targets_or_current(archs_);
    runtime::Options options = runtime::Options::from_environment();
    if (!path_.empty()) options.cache = path_;
    path_ = shard.file(runtime::lasting_cache_path(
        options, only_looks() ? runtime::Folders::leave : runtime::Folders::make));
    const WarmFile file(path_);

    const ProblemList list = problems_->read();
    Tunings tunings(file, problems_->caches());
    plan(list, targets, shard, tunings);
    tunings.note_the_rest();
    look_in(file);
    runtime::Compiler compiler(options);
    check_targets(compiler);
    if (!only_looks()) {
      file.add_problems(warmed_for_);
      compile(file, compiler);
    }

    const std::chrono::duration<double> elapsed = std::chrono::steady_clock::now() - start;
    json_ ? print_result(elapsed.count()) : print_summary(elapsed.count());
    if (caught_signal != 0) {
      note("Interrupted. What was finished is stored, and the same command goes on from there.");
      std::fflush(stdout);
      std::raise(caught_signal);
    }
    const bool complete = count(State::missing) + count(State::failed) == 0;
    return complete || (dry_run_ && !check_) ? kSuccess : kFailure;
  }

 private:
  bool only_looks() const { return dry_run_ || check_; }

  std::int64_t count(State state) const {
    return std::count_if(tasks_.begin(), tasks_.end(),
                         [&](const Task& task) { return task.state == state; });
  }

  /// Shards agree on the order, because it follows from the input alone.
  void plan(const ProblemList& list, const std::vector<codegen::Target>& targets,
            const Shard& shard, Tunings& tunings) {
    for (const auto& [reason, skipped] : list.skipped) skipped_ += skipped.calls;
    for (const codegen::Target& target : targets) {
      std::set<std::string> texts, names, kernel_sets;
      for (const ListedProblem& listed : list.for_target(target)) {
        const std::string text = to_text(*listed.problem);
        if (!texts.insert(text).second) continue;
        warmed_for_.push_back({target.id(), text});
        for (const codegen::KernelPtr& kernel : new_kernels(target, *listed.problem, kernel_sets)) {
          if (!names.insert(kernel->name()).second || !shard.owns(whole_run_++)) continue;
          tasks_.push_back({runtime::request_for(kernel, text), listed.origin});
        }
        if (generic_) continue;
        for (Tunings::Carried& carried : tunings.take(target, *listed.problem, shard)) {
          ++tunings_;
          if (carried.is_ours)
            tasks_.push_back({std::move(carried.request), listed.origin, carried.tuning});
        }
      }
      problem_count_ = std::max(problem_count_, texts.size());
    }
  }

  /// Many problems have the same kernels, which are chosen only once.
  codegen::Kernels new_kernels(const codegen::Target& target, const codegen::Problem& problem,
                               std::set<std::string>& kernel_sets) const {
    if (!kernel_sets.insert(problem.kernel_set()).second) return {};
    // An operation with no generic kernel needs its own even where nothing else is warmed.
    const auto generic =
        generic_ ? problem.family(target, target.leading_card())->generic() : nullptr;
    return generic ? codegen::Kernels{generic} : list_kernels(target, problem);
  }

  void look_in(const WarmFile& file) {
    std::int64_t unpinned = 0;
    for (Task& task : tasks_) {
      const WarmFile::Held held = file.holds(task.request, task.tuning);
      if (held == WarmFile::Held::pinned) task.state = State::cached;
      task.unpinned = held == WarmFile::Held::unpinned;
      unpinned += task.unpinned ? 1 : 0;
    }
    if (unpinned == 0 || !only_looks()) return;
    note(
        "{} that an application compiled would not outlast eviction or another compiler. Warming "
        "pins such kernels, without compiling",
        count_of(unpinned, "kernel"));
  }

  /// Starts no compiler for a target that is complete. Looking needs none, but one that is there
  /// can tell a mistyped target.
  void check_targets(runtime::Compiler& compiler) const {
    std::set<std::string> checked;
    for (const Task& task : tasks_) {
      const codegen::Target& target = task.request.target;
      if (task.state != State::missing || task.unpinned) continue;
      if (!checked.insert(target.id()).second) continue;
      const bool unlisted = target.hardware.isa == codegen::Isa::portable;
      if (only_looks() && (!unlisted || compiler.installation(target.toolchain()).files.empty())) {
        continue;
      }
      compiler.check(target);
    }
  }

  void compile(const WarmFile& file, runtime::Compiler& compiler) {
    std::vector<Task*> missing;
    for (Task& task : tasks_) {
      if (task.state == State::missing) missing.push_back(&task);
    }
    catch_interruptions();
    Progress progress(missing.size());
    const auto work = [&](std::size_t i) {
      if (caught_signal != 0) return;
      Task& task = *missing[i];
      try {
        task.state =
            file.warm(task.request, compiler, task.tuning) ? State::compiled : State::cached;
      } catch (const Error& error) {
        if (caught_signal != 0) return;
        task.state = State::failed;
        progress.say(fmt::format("{}: {} failed for {}: {}", task.origin, task.request.name,
                                 task.request.target.id(), error.what()));
      }
      progress.advance();
    };
    run_jobs(missing.size(), jobs_ != 0 ? jobs_ : default_jobs(), work, [&] {
      if (caught_signal != 0) compiler.cancel();
      progress.draw();
    });
  }

  /// --dry-run lists every kernel; otherwise only those that need attention are.
  std::vector<Record> listing() const {
    std::vector<Record> rows;
    for (const Task& task : tasks_) {
      const bool stored = task.state == State::cached || task.state == State::compiled;
      if (stored && !dry_run_) continue;
      rows.push_back({{"state", stored                        ? "cached"
                                : task.state == State::failed ? "failed"
                                                              : "missing"},
                      {"arch", task.request.target.id()},
                      {"kernel", task.request.name},
                      {"problem", task.request.problem}});
    }
    return rows;
  }

  void print_result(double seconds) const {
    const Record result = {{"problems", problem_count_},
                           {"kernels", tasks_.size()},
                           {"compiled", count(State::compiled)},
                           {"cached", count(State::cached)},
                           {"failed", count(State::failed)},
                           {"missing", count(State::missing)},
                           {"skipped", skipped_},
                           {"cache", path_},
                           {"seconds", seconds},
                           {"list", listing()}};
    // On one line, so that the ranks of a job do not mix theirs.
    fmt::print("{}\n", to_json(result));
  }

  void print_summary(double seconds) const {
    if (only_looks()) print_table(listing());
    std::string counts = fmt::format("{} cached", count(State::cached));
    if (!only_looks()) {
      counts = fmt::format("{} compiled, {}, {} failed", count(State::compiled), counts,
                           count(State::failed));
    }
    if (only_looks() || count(State::missing) > 0) {
      counts += fmt::format(", {} missing", count(State::missing));
    }
    fmt::print("{}: {}, {}{}: {} ({:.1f} s)\n", path_,
               count_of(static_cast<std::int64_t>(problem_count_), "problem"),
               count_of(static_cast<std::int64_t>(tasks_.size()), "kernel"),
               shard_.empty() ? "" : fmt::format(" of {}", whole_run_ + tunings_), counts, seconds);
  }

  std::vector<std::string> archs_;
  std::string path_, shard_;
  int jobs_ = 0;
  bool dry_run_ = false, check_ = false, generic_ = false, json_ = false;
  const ProblemOptions* problems_ = nullptr;

  std::vector<Task> tasks_;
  std::vector<WarmFile::Problem> warmed_for_;
  std::size_t problem_count_ = 0, whole_run_ = 0, tunings_ = 0;
  std::int64_t skipped_ = 0;
};

}  // namespace

void declare_warm(Command& program) {
  auto& warmer = program.make<Warmer>(program);
  program.on_run([&warmer] { return warmer.run(); });
}

}  // namespace ck_jit::tools
