// A real product, on sim, over a cache that is damaged or cannot be written.
#include <array>
#include <filesystem>

#include "cache/file.hpp"
#include "src/compiler/protocol.hpp"
#include "src/ops/gemm/trial.hpp"
#include "src/platform/select.hpp"
#include "src/system/paths.hpp"
#include "tests/stress/stress.hpp"

namespace ck_jit::stress {
namespace {

constexpr const char* kDevice = "sim:gfx1030";

enum class Harm {
  cut,
  flipped,
  overwritten,
  other_database,
  random_bytes,
  full_disk,
  no_home,
  read_only
};
constexpr std::array<const char*, 8> kHarmNames = {
    "cut",          "bits_flipped", "page_overwritten", "other_database",
    "random_bytes", "full_disk",    "no_home",          "read_only"};

class Rounds {
 public:
  explicit Rounds(const Settings& settings)
      : random_(settings.seed),
        trial_(runtime::select_platform(runtime::Options::from_environment({{"device", kDevice}})),
               problem_) {
    sandbox_.set_variable("CK_JIT_DEVICE", kDevice);
    run_product();
    cache::File(path_, cache::Access::read).for_each([&](const cache::Row& row) {
      code_ = row.entry.code;
    });
    healthy_ = rig::read_file(path_);
    rig::run_sql(
        sandbox_.path("other.db"),
        "PRAGMA journal_mode = WAL; CREATE TABLE entries (x); INSERT INTO entries VALUES (1)");
    if (settings.always_compile) return;
    rig::write_file(sandbox_.path("replay.reply"), runtime::protocol::encode({"0", code_}));
    sandbox_.set_variable(
        "CK_JIT_HELPER",
        sandbox_.helper("replay", R"(exec 3<&0; cat "$0.reply" >&3 & exec cat >/dev/null)"));
  }

  void run(Harm harm) {
    const std::string folder = runtime::folder_of(path_);
    std::filesystem::remove_all(folder);
    std::filesystem::create_directory(folder);
    const std::string bytes = harmed_bytes(harm);
    if (harm < Harm::full_disk) rig::write_file(path_, bytes);
    const bool foreign = !bytes.empty() && !is_marked_as_ours(bytes);

    std::optional<rig::FullDisk> full;
    std::optional<rig::ReadOnlyFolder> read_only;
    if (harm == Harm::full_disk) full.emplace(below(random_, 12));
    if (harm == Harm::read_only) read_only.emplace(folder);
    if (harm == Harm::no_home) sandbox_.set_variable("HOME", {});
    const Counters counters = run_product();
    sandbox_.set_variable("HOME", sandbox_.path(""));

    // Harm to an unused byte goes unnoticed, and harm to a key makes a plain miss.
    const bool must_warn =
        harm >= Harm::other_database || foreign || (harm == Harm::cut && !bytes.empty());
    ++(counters.warnings > 0 ? warned : counters.compiles > 0 ? plain_misses : unharmed);
    if (counters.warnings > 1 || (must_warn && counters.warnings == 0)) ++wrong_warnings;
    if (foreign && (rig::read_file(path_) != bytes || rig::list_folder(folder).size() != 1))
      ++foreign_changed;
    if (!foreign && harm < Harm::full_disk && run_product().compiles > 0) ++not_healed;
  }

  int wrong_products = 0, wrong_warnings = 0, foreign_changed = 0, not_healed = 0;
  int warned = 0, plain_misses = 0, unharmed = 0;

 private:
  /// SQLite's signature, the format's version and our mark.
  bool is_marked_as_ours(const std::string& bytes) const {
    const auto same = [&](std::size_t at, std::size_t size) {
      return bytes.compare(at, size, healthy_, at, size) == 0;
    };
    return bytes.size() >= 72 && same(0, 16) && same(60, 4) && same(68, 4);
  }

  std::string harmed_bytes(Harm harm) {
    constexpr int kPage = 4096;
    std::string bytes = healthy_;
    switch (harm) {
      case Harm::cut: return bytes.substr(0, below(random_, bytes.size() - kPage));
      case Harm::flipped:
        for (int flips = 1 << below(random_, 7); flips > 0; --flips) {
          char& byte = bytes[below(random_, bytes.size())];
          byte = static_cast<char>(byte ^ 1 << below(random_, 8));
        }
        return bytes;
      case Harm::overwritten: {
        const std::size_t page = below(random_, bytes.size() / kPage);
        return bytes.replace(page * kPage, kPage, rig::noise(random_(), kPage));
      }
      case Harm::other_database: return rig::read_file(sandbox_.path("other.db"));
      case Harm::random_bytes: return rig::noise(random_(), bytes.size());
      default: return {};
    }
  }

  Counters run_product() {
    rig::WatchedContext context;
    trial_.reset();
    try {
      gemm(context, problem_, trial_.args());
      if (!trial_.check().ok()) ++wrong_products;
    } catch (const Error& error) {
      tools::note("{}", error.what());
      ++wrong_products;
    }
    return context.counters();
  }

  rig::Sandbox sandbox_;
  const std::string path_ = sandbox_.default_cache();
  const GemmProblem problem_ = rig::small_problem(24);
  std::mt19937 random_;
  check::GemmTrial trial_;
  std::string code_, healthy_;
};

}  // namespace

Outcome damage(const Settings& settings) {
  Rounds rounds(settings);
  // Mostly the kinds that differ from one round to the next.
  constexpr std::array<int, 20> kMix = {0, 1, 2, 3, 4, 5, 6, 7, 0, 1, 1, 2, 0, 1, 1, 2, 0, 1, 1, 5};
  std::array<int, kHarmNames.size()> counts{};
  for (int round = 0; round < settings.rounds; ++round) {
    const int harm = kMix.at(round % kMix.size());
    ++counts.at(harm);
    rounds.run(static_cast<Harm>(harm));
  }
  tools::Record kinds = tools::Record::object();
  for (std::size_t i = 0; i < counts.size(); ++i) kinds[kHarmNames.at(i)] = counts.at(i);
  return {
      {{"caches", kinds},
       {"warned_once", rounds.warned},
       {"still_hit", rounds.unharmed},
       {"plain_misses", rounds.plain_misses},
       {"wrong_products", rounds.wrong_products},
       {"wrong_warnings", rounds.wrong_warnings},
       {"foreign_files_changed", rounds.foreign_changed},
       {"not_healed", rounds.not_healed}},
      rounds.wrong_products + rounds.wrong_warnings + rounds.foreign_changed + rounds.not_healed};
}

}  // namespace ck_jit::stress
