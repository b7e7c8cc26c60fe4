// Shows, checks, prunes, merges and exports cache files.
#include <algorithm>
#include <array>
#include <ctime>
#include <filesystem>
#include <map>
#include <set>

#include "cache/file.hpp"
#include "cache/transfer.hpp"
#include "codegen/common/errors.hpp"
#include "codegen/common/launch.hpp"
#include "src/service/entries.hpp"
#include "src/service/locations.hpp"
#include "src/system/paths.hpp"
#include "tools/cli/report.hpp"
#include "tools/cli/targets.hpp"
#include "tools/commands/commands.hpp"

namespace ck_jit::tools {
namespace {

using cache::Access;
using cache::File;
using cache::Row;
using std::int64_t;

constexpr double kMicrosecondsPerDay = 86400e6;

bool is_stale(const Row& row) {
  return !codegen::is_current_digest(row.entry.key.generator) ||
         !runtime::is_safe_to_run(row.entry);
}

const char* kind_of(const Row& row) {
  if (row.entry.key.is_tuning()) return "tuned";
  return row.entry.pinned ? "warmed" : "compiled";
}

const char* state_of(const Row& row) {
  if (!row.intact) return "damaged";
  return is_stale(row) ? "stale" : "ok";
}

Value time_of_use(const Row& row) {
  const std::time_t seconds = row.entry.used / 1'000'000;
  std::tm parts{};
  if (seconds <= 0 || gmtime_r(&seconds, &parts) == nullptr) return {};
  std::array<char, 32> text{};
  std::strftime(text.data(), text.size(), "%FT%TZ", &parts);
  return text.data();
}

int64_t size_of(const std::string& path) {
  return runtime::is_file(path) ? static_cast<int64_t>(std::filesystem::file_size(path)) : 0;
}

/// A mistyped name must not pass for an empty cache.
std::string existing(const std::string& path) {
  if (!std::filesystem::exists(path)) reject("{} does not exist", path);
  return path;
}

/// The values of every subcommand's options.
struct CacheCommand {
  std::string file, output, max_size;
  std::vector<std::string> archs, sources;
  double unused_days = 0;  // 0: however long
  bool json = false, repair = false, stale_too = false, all = false, dry_run = false;

  std::string path(runtime::Folders folders) const {
    runtime::Options::Settings settings;
    if (!file.empty()) settings.emplace_back("cache", file);
    return runtime::lasting_cache_path(runtime::Options::from_environment(settings), folders);
  }

  /// For every command but merge, which alone may start a cache.
  std::string path() const {
    const std::string at = path(runtime::Folders::leave);
    return file.empty() ? at : existing(at);
  }

  bool selects(const std::string& arch) const {
    return archs.empty() || std::count(archs.begin(), archs.end(), arch) > 0;
  }

  int report(const Record& record, bool ok = true) const {
    json ? print_json(record) : print_fields(record);
    return ok ? kSuccess : kFailure;
  }

  int list() const {
    std::vector<Record> rows;
    File(path(), Access::update).for_each([&](const Row& row) {
      const cache::Key& key = row.entry.key;
      if (!selects(key.arch)) return;
      rows.push_back({{"arch", key.arch},
                      {"kind", kind_of(row)},
                      {"state", state_of(row)},
                      {"bytes", row.stored_bytes},
                      {"used", time_of_use(row)},
                      {"name", key.name},
                      {"device", key.device}});
      if (!json) return;
      rows.back().update({{"problem", row.entry.problem},
                          {"generator", key.generator},
                          {"options", key.options},
                          {"compiler", row.entry.compiler}});
    });
    json ? print_json(Record{{"entries", rows}}) : print_table(rows);
    return kSuccess;
  }

  int stats() const {
    const std::string at = path();
    const File opened(at, Access::update);
    std::map<std::string, int64_t> counts, by_arch;
    int64_t entries = 0, code_bytes = 0;
    opened.for_each([&](const Row& row) {
      ++entries, ++counts[kind_of(row)], ++counts[state_of(row)], ++by_arch[row.entry.key.arch];
      code_bytes += static_cast<int64_t>(row.entry.code.size());
    });
    Record record = {{"path", at},
                     {"format", cache::kFormatVersion},
                     {"bytes", size_of(at)},
                     {"code_bytes", code_bytes},
                     {"problems", opened.problems().size()},
                     {"entries", entries}};
    for (const char* key : {"compiled", "warmed", "tuned", "stale", "damaged"})
      record[key] = counts[key];
    record["archs"] = by_arch;
    const int status = report(record);
    if (counts["stale"] > 0)
      note(
          "Stale entries are another release's. Give the file to ck-jit-warm to warm its problems "
          "again");
    return status;
  }

  int check() const {
    const std::string at = path();
    std::vector<std::string> faults;
    std::vector<int64_t> damaged;
    int64_t entries = 0, stale = 0;
    bool sound = false;
    try {
      const File opened(at, Access::update);
      faults = opened.check_structure();
      opened.for_each([&](const Row& row) {
        ++entries;
        if (row.intact) return void(stale += is_stale(row) ? 1 : 0);
        damaged.push_back(row.id);
        faults.push_back(
            fmt::format("the entry {} for {} is damaged", row.entry.key.name, row.entry.key.arch));
      });
      sound = faults.size() == damaged.size();
    } catch (const cache::Fault& fault) {
      if (fault.kind() != cache::Fault::Kind::damaged) throw;
      faults.emplace_back(fault.what());
    }
    const bool repaired = repair && !faults.empty();
    if (repaired && sound) remove(at, damaged);
    if (repaired && !sound) File::rebuild(at);
    return report({{"path", at},
                   {"ok", faults.empty()},
                   {"entries", entries},
                   {"stale", stale},
                   {"damaged", damaged.size()},
                   {"faults", faults},
                   {"repaired", repaired}},
                  faults.empty() || repaired);
  }

  static void remove(const std::string& at, const std::vector<int64_t>& ids) {
    File opened(at, Access::update);
    opened.transact([&] {
      for (const int64_t id : ids) opened.remove(id);
    });
  }

  /// Another release's tuning result is the only record of its winner, until this one has its own.
  static bool is_last_record(const File& opened, const Row& row) {
    if (!row.entry.key.is_tuning()) return false;
    const std::vector<Row> rivals = opened.find_alike(row.entry.key);
    return std::none_of(rivals.begin(), rivals.end(), [&](const Row& rival) {
      return rival.intact && !is_stale(rival) && rival.entry.used >= row.entry.used;
    });
  }

  bool is_doomed(const File& opened, const Row& row) const {
    if (!selects(row.entry.key.arch)) return false;
    if (all || !row.intact) return true;
    // The other release may still be in use, or be the newer one.
    if (row.entry.pinned) return stale_too && is_stale(row) && !is_last_record(opened, row);
    const double days = static_cast<double>(cache::now() - row.entry.used) / kMicrosecondsPerDay;
    return is_stale(row) || (unused_days > 0 && days >= unused_days);
  }

  int prune() const {
    const std::string at = path();
    const std::uint64_t limit =
        max_size.empty() ? UINT64_MAX : runtime::parse_byte_size("--max-size", max_size);
    File opened(at, Access::update);
    std::vector<int64_t> doomed;
    int64_t entries = 0, evicted = 0;
    opened.transact(
        [&] {
          // Stale entries go, but what they were made for stays, for warming again.
          std::vector<cache::Problem> kept;
          opened.for_each([&](const Row& row) {
            ++entries;
            if (!is_doomed(opened, row)) return;
            doomed.push_back(row.id);
            if (row.intact && row.entry.pinned && !row.entry.problem.empty())
              kept.push_back({row.entry.key.arch, row.entry.problem});
          });
          for (const int64_t id : doomed) opened.remove(id);
          for (const cache::Problem& problem : kept) opened.add_problem(problem);
          std::set<std::string> emptied;
          for (const cache::Problem& problem : opened.problems()) {
            if (all && selects(problem.arch) && emptied.insert(problem.arch).second)
              opened.remove_problems(problem.arch);
          }
          evicted = opened.evict(limit);
        },
        /*commit=*/!dry_run);
    if (!dry_run) opened.shrink();
    const int64_t removed = static_cast<int64_t>(doomed.size()) + evicted;
    const int status = report({{"path", at},
                               {"removed", removed},
                               {"entries", entries - removed},
                               {"bytes", size_of(at)}});
    if (!dry_run && opened.bytes() > limit && removed < entries)
      note("Warmed and tuned entries are kept beyond --max-size; --all removes them");
    return status;
  }

  int report(const std::string& at, const cache::Transferred& counts) const {
    return report({{"path", at},
                   {"copied", counts.copied},
                   {"present", counts.present},
                   {"damaged", counts.damaged},
                   {"bytes", size_of(at)}},
                  counts.damaged == 0);
  }

  int merge() const {
    const std::string at = path(runtime::Folders::make);
    for (const std::string& source : sources)
      cache::holds_cache(existing(runtime::cache_file_at(source)));
    cache::Transferred total;
    for (const std::string& source : sources) {
      const cache::Transferred counts = cache::merge(runtime::cache_file_at(source), at);
      total = {total.copied + counts.copied, total.present + counts.present,
               total.damaged + counts.damaged, total.overruled + counts.overruled};
    }
    if (total.overruled > 0) {
      note(
          "left out {} that {} has a later one for. What release 0.1 exported counts as the "
          "earliest",
          count_of(total.overruled, "tuning result"), at);
    }
    return report(at, total);
  }

  int export_file() const {
    const std::string at = runtime::cache_file_at(output);
    const cache::Transferred counts = cache::export_file(path(), at, archs);
    if (counts.present > 0) {
      note("{} keeps {} of its own. For the source's alone, export to a new file", at,
           count_of(counts.present, "kernel"));
    }
    return report(at, counts);
  }
};

}  // namespace

void add_cache(Command& program) {
  Command& group =
      program.subcommand("cache", "Look after cache files; by default, the user's own");
  auto& values = group.make<CacheCommand>();
  const auto add = [&](const char* name, const char* help, int (CacheCommand::*run)() const,
                       const char* file_names = "FILE,--cache") -> Command& {
    Command& command = group.subcommand(name, help);
    command.option(file_names, values.file, "The cache file").not_empty().shown_as("FILE");
    command.flag("--json", values.json, "Print JSON");
    command.on_run([&values, run] {
      for (const codegen::Target& target : named_targets(std::exchange(values.archs, {}))) {
        values.archs.push_back(target.id());
      }
      return (values.*run)();
    });
    return command;
  };
  const auto add_archs = [&](Command& command) {
    return command.option("--arch", values.archs, "Only these targets").shown_as("TARGET,...");
  };

  add_archs(add("ls", "List the entries", &CacheCommand::list));
  add("stats", "Count the entries and their bytes", &CacheCommand::stats);
  add("check", "Check the file's structure and every checksum", &CacheCommand::check)
      .flag("--repair", values.repair, "Remove what is damaged");

  Command& prune =
      add("prune", "Remove damaged entries, what other releases compiled, and more on request",
          &CacheCommand::prune);
  const Argument archs = add_archs(prune);
  prune
      .option("--max-size", values.max_size,
              "Then evict the least recently used down to this, as in 500M")
      .shown_as("SIZE")
      .excludes(archs);
  prune.option("--unused-days", values.unused_days, "Also compiled entries not used for so long")
      .within(1e-6, 1e6)
      .shown_as("DAYS");
  prune.flag("--stale", values.stale_too, "Also what other releases warmed");
  prune.flag("--all", values.all, "Every entry, warmed and tuned ones too");
  prune.flag("--dry-run", values.dry_run, "Only count");

  add("merge", "Add other files' entries to this one", &CacheCommand::merge, "--cache,-o,--output")
      .option("SOURCE", values.sources, "The files to take from")
      .required();

  Command& exporter =
      add("export", "Write a pre-warmed file; the same content gives the same bytes",
          &CacheCommand::export_file);
  exporter.option("-o,--output", values.output, "The file to write")
      .required()
      .not_empty()
      .shown_as("FILE");
  add_archs(exporter);
}

}  // namespace ck_jit::tools
