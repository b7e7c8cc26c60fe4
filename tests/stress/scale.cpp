// Lookups in a large file beside a small one. It reports the times, and judges only the answers.
#include <algorithm>
#include <array>

#include "src/service/layers.hpp"
#include "tests/stress/stress.hpp"

namespace ck_jit::stress {

Outcome scale(const Settings& settings) {
  constexpr int kLookups = 2000;
  const rig::Sandbox sandbox;
  const runtime::Binary code =
      runtime::Compiler().compile(rig::tiny_request(0).target, rig::tiny_source(0));
  const std::array<int, 2> sizes = {settings.entries / 10, settings.entries};
  std::array<runtime::Options, 2> options;
  for (int i = 0; i < 2; ++i) {
    options[i] = runtime::Options::from_environment(
        {{"cache", sandbox.path(std::to_string(i))}, {"cache_size", "1T"}});
    rig::fill_cache(options[i].cache, 0, sizes[i], code);
  }

  runtime::Compiler compiler;
  runtime::Monitor monitor(runtime::LogLevel::warning);
  std::array<runtime::Layers, 2> layers = {
      {{options[0], compiler, monitor}, {options[1], compiler, monitor}}};
  std::array<std::vector<double>, 2> times;
  std::mt19937 random(settings.seed);
  int wrong = 0;
  for (int lookup = 0; lookup < 2 * kLookups; ++lookup) {
    const int i = lookup % 2;
    const runtime::KernelRequest request = rig::tiny_request(below(random, sizes[i]));
    const auto start = runtime::Clock::now();
    const auto found = layers[i].find(request, {request.target}, {});
    times[i].push_back(runtime::Seconds(runtime::Clock::now() - start).count() * 1e6);
    wrong += found && found->code == code.code ? 0 : 1;
  }
  for (std::vector<double>& list : times) std::sort(list.begin(), list.end());
  const double small = times[0][kLookups / 2], large = times[1][kLookups / 2];
  return {{{fmt::format("median_us_at_{}", sizes[0]), small},
           {fmt::format("median_us_at_{}", sizes[1]), large},
           {"ratio", large / small}},
          wrong};
}

}  // namespace ck_jit::stress
