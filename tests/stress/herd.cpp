// Every rank of a job starts cold at once. The compiler is real, and the GPU is the mock.
#include <algorithm>
#include <atomic>
#include <list>
#include <numeric>
#include <set>
#include <sstream>
#include <thread>

#include "cache/file.hpp"
#include "tests/rig/mock_hip.hpp"
#include "tests/stress/stress.hpp"

namespace ck_jit::stress {
namespace {

/// Gives its compiles, errors, warnings and launched modules.
std::string run_rank(const Settings& settings, int rank) {
  rig::WatchedContext context;
  std::atomic<int> errors{0};
  std::vector<std::thread> threads;
  threads.reserve(settings.threads);
  for (int thread = 0; thread < settings.threads; ++thread) {
    threads.emplace_back([&, thread] {
      std::vector<int> order(settings.kernels);
      std::iota(order.begin(), order.end(), 1);
      std::shuffle(order.begin(), order.end(),
                   std::mt19937((settings.seed * 256 + rank) * 64 + thread));
      for (const int kernel : order) {
        try {
          gemm(context, rig::small_problem(64 * std::int64_t{kernel}), rig::unread_operands());
        } catch (const Error& error) {
          tools::note("{}", error.what());
          ++errors;
        }
      }
    });
  }
  for (std::thread& thread : threads) thread.join();
  for (const std::string& warning : context.warnings()) tools::note("{}", warning);
  std::set<const void*> modules;
  for (const mock_hip::Launch& launch : mock_hip::take_launches()) modules.insert(launch.module);
  return fmt::format("{} {} {} {}", context.counters().compiles, errors.load(),
                     context.warnings().size(), modules.size());
}

}  // namespace

Outcome herd(const Settings& settings) {
  const rig::Sandbox sandbox;
  std::list<rig::Child> ranks;
  for (int rank = 0; rank < settings.processes; ++rank) {
    ranks.emplace_back([&] {
      rig::write_file(sandbox.path(std::to_string(rank)), run_rank(settings, rank));
      return 0;
    });
  }
  int compiles = 0, errors = 0, warnings = 0, rank = 0, entries = 0;
  for (rig::Child& child : ranks) {
    errors += child.wait() == 0 ? 0 : 1;
    int own_compiles = 0, own_errors = 0, own_warnings = 0, modules = 0;
    std::istringstream(rig::read_file(sandbox.path(std::to_string(rank++)))) >> own_compiles >>
        own_errors >> own_warnings >> modules;
    compiles += own_compiles;
    errors += own_errors + (modules == settings.kernels ? 0 : 1);
    warnings += own_warnings;
  }
  cache::File(sandbox.default_cache(), cache::Access::read).for_each([&](const cache::Row& row) {
    entries += row.intact ? 1 : 0;
  });
  return {{{"calls", settings.processes * settings.threads * settings.kernels},
           {"kernels", settings.kernels},
           {"compiles", compiles},
           {"entries", entries},
           {"errors", errors},
           {"warnings", warnings}},
          errors + warnings + std::abs(compiles - settings.kernels) +
              std::abs(entries - settings.kernels)};
}

}  // namespace ck_jit::stress
