// Two writers share a file, and are killed again and again, as are their helpers.
#include <fcntl.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

#include <array>
#include <csignal>
#include <memory>
#include <sstream>
#include <thread>

#include "src/service/entries.hpp"
#include "src/service/layers.hpp"
#include "src/system/digest.hpp"
#include "src/system/paths.hpp"
#include "tests/stress/stress.hpp"

namespace ck_jit::stress {
namespace {

using runtime::Binary;

constexpr int kNumbersPerWriter = 1000;
constexpr int kContested = -1;  // every writer stores its own version of this one

/// Its code follows from its launch data, so that a mixed or damaged pair shows.
Binary made_up(unsigned seed) {
  return {rig::noise(seed, 500 + seed * 7919 % 12000), {"made_up"}, {{}}, std::to_string(seed)};
}

bool is_whole(const Binary& binary) {
  if (binary.variant.empty())
    return binary.code.rfind("\177ELF", 0) == 0 && binary.entries == rig::Strings{"tiny"};
  return binary.code == made_up(std::stoul(binary.variant)).code;
}

struct Client {
  runtime::Options options = runtime::Options::from_environment({{"cache_size", "1T"}});
  runtime::Monitor monitor{runtime::LogLevel::warning};
  runtime::Compiler compiler{options};
  runtime::Layers layers{options, compiler, monitor};

  std::optional<Binary> find(int number) {
    const runtime::KernelRequest request = rig::tiny_request(number);
    return layers.find(request, {request.target}, {});
  }
};

/// One thread compiles and stores. The other only stores, so that many kills land in a commit.
/// Each reports an entry once it is stored. Returns only after a fault.
int write_until_killed(int writer, const std::string& reports) {
  Client client;
  const int log = open(reports.c_str(), O_WRONLY | O_APPEND | O_CREAT | O_CLOEXEC, 0600);
  const auto store = [&](int number, const Binary& binary) {
    const std::string line = fmt::format("{} {}\n", number, runtime::digest_of(binary.code));
    if (!client.layers.store(rig::tiny_request(number), binary) ||
        write(log, line.data(), line.size()) < 0)
      _exit(1);
  };
  const int first = writer * kNumbersPerWriter;
  std::thread([&] {
    for (int number = first + 1; number < first + kNumbersPerWriter; number += 2) {
      try {
        store(number,
              client.compiler.compile(rig::tiny_request(0).target, rig::tiny_source(number)));
      } catch (const Error& error) {
        if (std::string(error.what()).find("was killed") != std::string::npos) continue;
        tools::note("{}", error.what());
        _exit(1);
      }
    }
  }).detach();
  for (int turn = 0; client.monitor.counters().warnings == 0; ++turn) {
    if (2 * turn < kNumbersPerWriter) store(first + 2 * turn, made_up(first + turn));
    client.layers.store(rig::tiny_request(kContested), made_up(first + turn));
    if (const auto contested = client.find(kContested); !contested || !is_whole(*contested)) break;
    std::this_thread::sleep_for(std::chrono::milliseconds(10));
  }
  _exit(1);  // the other thread still uses `client`
}

}  // namespace

Outcome kill_writers(const Settings& settings) {
  const rig::Sandbox sandbox;
  const std::string reports = sandbox.path("reports");
  prctl(PR_SET_CHILD_SUBREAPER, 1);  // so that we can wait for the helpers of the dead
  std::mt19937 random(settings.seed);
  std::array<std::unique_ptr<rig::Child>, 2> writers;
  int started = 0, writers_killed = 0, helpers_killed = 0, in_commit = 0, errors = 0;
  const auto end_writer = [&](std::unique_ptr<rig::Child>& writer) {
    kill(writer->pid(), SIGKILL);
    errors += writer->wait() == -SIGKILL ? 0 : 1;
    writer.reset();
  };

  while (writers_killed + helpers_killed < settings.rounds) {
    for (auto& writer : writers) {
      if (!writer)
        writer = std::make_unique<rig::Child>(
            [&, number = started++] { return write_until_killed(number, reports); });
    }
    // However slow the machine, each round has something to lose.
    const std::size_t known = rig::read_file(reports).size();
    if (!rig::eventually([&] { return rig::read_file(reports).size() > known; })) {
      ++errors;
      break;
    }
    std::this_thread::sleep_for(std::chrono::microseconds(below(random, 120'000)));
    auto& victim = writers.at(below(random, writers.size()));
    const bool spare_writer = below(random, 3) == 0;
    // Stopped, it cannot reap a helper, whose number could then go to a stranger.
    kill(victim->pid(), SIGSTOP);
    const std::vector<pid_t> helpers =
        spare_writer ? rig::children_of(victim->pid()) : std::vector<pid_t>();
    if (helpers.empty()) {
      in_commit += runtime::is_file(sandbox.default_cache() + "-journal") ? 1 : 0;
      end_writer(victim);
      ++writers_killed;
    } else {
      kill(helpers[0], SIGKILL);
      kill(victim->pid(), SIGCONT);
      ++helpers_killed;
    }
  }
  for (auto& writer : writers) {
    if (writer) end_writer(writer);
  }
  while (wait(nullptr) > 0) {
  }

  Client client;
  int reported = 0, lost = 0, bad = 0, entries = 0, compiled = 0, number = 0;
  std::istringstream lines(rig::read_file(reports));
  for (std::string digest; lines >> number >> digest && digest.size() == 16; ++reported) {
    const std::optional<Binary> found = client.find(number);
    lost += found ? 0 : 1;
    bad += found && runtime::digest_of(found->code) != digest ? 1 : 0;
    compiled += number % 2;
  }
  const cache::File file(sandbox.default_cache(), cache::Access::update);
  file.for_each([&](const cache::Row& row) {
    ++entries;
    bad += row.intact && is_whole(runtime::binary_of(row.entry)) ? 0 : 1;
  });
  const auto complaints = static_cast<int>(file.check_structure().size());
  return {{{"writers_killed", writers_killed},
           {"during_a_commit", in_commit},
           {"helpers_killed", helpers_killed},
           {"entries", entries},
           {"reported", reported},
           {"of_them_compiled", compiled},
           {"lost", lost},
           {"bad", bad},
           {"writer_errors", errors},
           {"integrity_complaints", complaints},
           {"folders_awaiting_sweep", rig::list_folder(sandbox.path("tmp")).size()}},
          lost + bad + errors + complaints};
}

}  // namespace ck_jit::stress
