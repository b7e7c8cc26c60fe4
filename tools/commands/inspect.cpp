// Compiles the kernels that problems get, and shows what they are made of.
#include <elf.h>

#include <algorithm>
#include <cerrno>
#include <chrono>
#include <cstring>
#include <filesystem>
#include <fstream>

#include "codegen/common/errors.hpp"
#include "src/compiler/compiler.hpp"
#include "src/platform/select.hpp"
#include "src/system/paths.hpp"
#include "tools/cli/jobs.hpp"
#include "tools/cli/problem_options.hpp"
#include "tools/cli/targets.hpp"
#include "tools/commands/commands.hpp"
#include "tools/commands/loop_figures.hpp"

namespace ck_jit::tools {
namespace {

struct Inspected {
  ListedProblem listed;
  codegen::KernelPtr kernel;
  codegen::Card card;
  Record figures;
  std::string source, disassembly, code;
};

/// Registers and LDS are the main entry's; scratch memory and spills are those of any.
Record figures_of(const codegen::Kernel& kernel, const runtime::Binary& binary) {
  const runtime::Resources main = binary.resources.at(0);
  int scratch_bytes = 0, spills = 0;
  for (const runtime::Resources& entry : binary.resources) {
    scratch_bytes = std::max(scratch_bytes, entry.scratch_bytes), spills += entry.spills;
  }
  return {{"arch", kernel.target().id()},    {"tile", kernel.variant()},
          {"vgprs", main.vector_registers},  {"agprs", main.accumulator_registers},
          {"sgprs", main.scalar_registers},  {"lds_bytes", main.lds_bytes},
          {"scratch_bytes", scratch_bytes},  {"spills", spills},
          {"code_bytes", binary.code.size()}};
}

/// A list may be any text under any name, so only an earlier code object is safe to replace.
void check_replaceable(const std::string& path) {
  if (!runtime::is_file(path) || std::filesystem::is_empty(path)) return;
  std::string magic(SELFMAG, '\0');
  std::ifstream(path, std::ios::binary).read(magic.data(), SELFMAG);
  if (magic != ELFMAG)
    reject("{} is no code object, and is left untouched; name another file", path);
}

void save(const std::string& path, const std::string& code) {
  std::ofstream file(path, std::ios::binary);
  file << code;
  file.close();
  if (!file) fail(Status::internal_error, "{}: {}", path, std::strerror(errno));
}

class Inspector {
 public:
  explicit Inspector(Command& command) {
    command.option("--arch", archs_, "Targets, such as gfx942 (default: this GPU)")
        .shown_as("TARGET")
        .suggests(suggested_targets());
    command
        .option("--compute-units", compute_units_,
                "Of the card (default: this GPU's, or the target's usual one)")
        .within(1, 4096)
        .shown_as("N");
    command.flag("--generic", generic_, "The generic kernel, not the specialised ones");
    command.flag("--source", source_, "Print the source");
    command.flag("--disassembly,--asm", disassembly_, "Print the instructions (AMD targets)");
    command.flag("--traffic", traffic_,
                 "Count bank conflicts and cache-line use on sim (AMD targets)");
    command.option("-o,--output", output_, "Save the code object").shown_as("FILE");
    command.flag("--json", json_, "Print JSON");
    problems_ = &command.make<ProblemOptions>(command);
  }

  int run() {
    check_replaceable(output_);
    choose_kernels();
    if (!output_.empty() && kernels_.size() != 1) {
      reject("--output saves one kernel, but there are {}; give one target and one size",
             kernels_.size());
    }
    runtime::Compiler compiler;
    run_jobs(kernels_.size(), default_jobs(),
             [&](std::size_t i) { compile(kernels_[i], compiler); });
    if (!output_.empty()) save(output_, kernels_.front().code);
    json_ ? print_as_json() : print_as_text();
    return kSuccess;
  }

 private:
  void choose_kernels() {
    const std::vector<codegen::Target> targets = targets_or_current(archs_);
    const ProblemList list = problems_->read();
    for (const codegen::Target& target : targets) {
      const codegen::Card card = card_of(target);
      for (const ListedProblem& listed : list.for_target(target)) {
        for (const codegen::KernelPtr& kernel : kernels_of(*listed.problem, target, card)) {
          kernels_.push_back({listed, kernel, card, {}, {}, {}, {}});
        }
      }
    }
  }

  codegen::Card card_of(const codegen::Target& target) const {
    if (compute_units_ != 0) return target.card_with(compute_units_);
    if (!archs_.empty()) return target.leading_card();
    runtime::Platform& platform = runtime::select_platform(runtime::Options::from_environment());
    return platform.describe(platform.current_device()).card();
  }

  /// Those that launches on this card can get, each once.
  codegen::Kernels kernels_of(const codegen::Problem& problem, const codegen::Target& target,
                              codegen::Card card) const {
    const codegen::FamilyPtr family = problem.family(target, card);
    if (!generic_) return family->for_this_card(problem);
    return family->generic() ? codegen::Kernels{family->generic()} : codegen::Kernels{};
  }

  void compile(Inspected& x, runtime::Compiler& compiler) const {
    const codegen::Source source = x.kernel->source();
    compiler.check(x.kernel->target());  // starts a helper, which is not the compile's time
    const auto start = std::chrono::steady_clock::now();
    const runtime::Binary binary = compiler.compile(x.kernel->target(), source);
    const std::chrono::duration<double> elapsed = std::chrono::steady_clock::now() - start;
    x.figures = figures_of(*x.kernel, binary);
    x.figures["compile_seconds"] = elapsed.count();
    if (source_) x.source = source.text;
    const std::string disassembly = compiler.disassemble(x.kernel->target(), binary);
    const auto add = [&](const Record& more) { x.figures.update(more); };
    x.figures["compute_units"] = x.card.compute_units;
    for (const codegen::Figure& figure : x.kernel->figures(*x.listed.problem, x.card)) {
      std::visit([&](const auto& value) { x.figures[figure.name] = value; }, figure.value);
    }
    if (!disassembly.empty()) add(loop_figures(count_main_loop(disassembly)));
    if (traffic_ && !x.kernel->target().is_nvidia()) {
      add(traffic_figures(simulate_traffic(*x.kernel, *x.listed.problem, x.card, compiler)));
    }
    if (disassembly_) x.disassembly = disassembly;
    if (!output_.empty()) x.code = binary.code;
  }

  static Record row_of(const Inspected& x) {
    Record row = problem_columns(x.listed);
    row.update(x.figures);
    return row;
  }

  void print_as_json() const {
    std::vector<Record> rows;
    for (const Inspected& x : kernels_) {
      Record& row = rows.emplace_back(row_of(x));
      row["kernel"] = x.kernel->name();
      if (source_) row["source"] = x.source;
      if (disassembly_) row["disassembly"] = x.disassembly;
    }
    print_json(Record{{"kernels", rows}});
  }

  void print_as_text() const {
    std::vector<Record> rows;
    rows.reserve(kernels_.size());
    for (const Inspected& x : kernels_) rows.push_back(row_of(x));
    if (rows.size() > 1 && !source_ && !disassembly_) return print_table(rows);
    for (const Inspected& x : kernels_) {
      Record fields = {{"problem", to_text(*x.listed.problem)}, {"kernel", x.kernel->name()}};
      fields.update(x.figures);
      // In a comment, so that what is printed compiles.
      if (source_) fmt::print("/*\n");
      print_fields(fields);
      if (source_) fmt::print("*/\n{}\n", x.source);
      if (disassembly_) fmt::print("\n{}\n", x.disassembly);
    }
  }

  std::vector<std::string> archs_;
  std::string output_;
  int compute_units_ = 0;
  bool generic_ = false, source_ = false, disassembly_ = false, traffic_ = false, json_ = false;
  const ProblemOptions* problems_ = nullptr;
  std::vector<Inspected> kernels_;
};

}  // namespace

void add_inspect(Command& program) {
  Command& command =
      program.subcommand("inspect", "Show a kernel's tile, resources, source and instructions");
  auto& inspector = command.make<Inspector>(command);
  command.on_run([&inspector] { return inspector.run(); });
}

}  // namespace ck_jit::tools
