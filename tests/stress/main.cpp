#include "src/compiler/compiler.hpp"
#include "tests/stress/stress.hpp"
#include "tools/cli/command.hpp"

namespace ck_jit::stress {
namespace {

constexpr int kSkipped = 77;

int run(Outcome (*scenario)(const Settings&), const Settings& settings, codegen::Toolchain needs) {
  if (const std::string advice = runtime::Compiler().installation(needs).advice; !advice.empty()) {
    tools::note("skipped: {}", advice);
    return kSkipped;
  }
  Outcome outcome = scenario(settings);
  outcome.figures["faults"] = outcome.faults;
  tools::print_fields(outcome.figures);
  return outcome.faults == 0 ? tools::kSuccess : tools::kFailure;
}

void declare(tools::Command& program) {
  using codegen::Toolchain;
  auto& settings = program.make<Settings>();
  const auto add = [&](const char* name, const char* help, Outcome (*scenario)(const Settings&),
                       Toolchain needs) -> tools::Command& {
    tools::Command& command = program.subcommand(name, help);
    command.option("--seed", settings.seed, "Of every random choice");
    command.on_run([&settings, scenario, needs] { return run(scenario, settings, needs); });
    return command;
  };
  auto& crowd =
      add("herd", "Many processes ask for the same cold kernels", herd, Toolchain::hiprtc);
  crowd.option("--processes", settings.processes, "How many").within(1, 256);
  crowd.option("--threads", settings.threads, "In each").within(1, 64);
  crowd.option("--kernels", settings.kernels, "That each asks for").within(1, 1000);
  add("kill", "Kill writers and their helpers at random moments", kill_writers, Toolchain::hiprtc)
      .option("--rounds", settings.rounds, "Kills")
      .within(1, 1e6);
  auto& faults =
      add("damage", "Run a product on damaged and unusable caches", damage, Toolchain::host_clang);
  faults.option("--rounds", settings.rounds, "Caches").within(1, 1e6);
  faults.flag("--always-compile", settings.always_compile,
              "Rather than replay the first compile's output");
  add("scale", "Time lookups in a file, and in one a tenth its size", scale, Toolchain::hiprtc)
      .option("--entries", settings.entries, "Of the larger")
      .within(10, 1e6);
}

}  // namespace
}  // namespace ck_jit::stress

int main(int argc, char** argv) {
  return ck_jit::tools::run_program("ck-jit-stress",
                                    "Puts the kernel service under strain, in a temporary folder.",
                                    argc, argv, ck_jit::stress::declare);
}
