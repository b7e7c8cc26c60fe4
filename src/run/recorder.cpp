#include "src/run/recorder.hpp"

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <filesystem>
#include <optional>

#include "src/service/locations.hpp"
#include "src/system/digest.hpp"
#include "src/system/paths.hpp"

namespace ck_jit::runtime {
namespace {

using Text = std::string_view;

constexpr std::size_t kMaxLineBytes = 1 << 16;

/// The fields of a checked problem are printable ASCII, which JSON and {:?} quote alike.
std::string json_line(const codegen::Fields& fields) {
  std::vector<std::string> members;
  for (const auto& [name, value] : fields) {
    members.push_back(fmt::format("{:?}: {:?}", name, value));
  }
  return "{" + join(members, ", ") + "}\n";
}

Text trimmed(Text text, Text unwanted) {
  text.remove_prefix(std::min(text.find_first_not_of(unwanted), text.size()));
  return text.substr(0, text.find_last_not_of(unwanted) + 1);
}

/// Less spaces, a carriage return and the bytes of a byte order mark, which editors add.
Text content_of(Text line) { return trimmed(line, " \t\r\xef\xbb\xbf"); }

/// The members of a flat JSON object whose strings have no escapes. None for any other text.
codegen::Fields members_of(Text line) {
  if (line.size() < 2 || line.front() != '{' || line.back() != '}') return {};
  std::vector<Text> parts;
  bool quoted = false;
  for (std::size_t start = 1, i = 1; i < line.size(); ++i) {
    if (line[i] == '"') quoted = !quoted;
    if (quoted) continue;
    if (line[i] == '{' || line[i] == '[') return {};
    if (line[i] != ':' && line[i] != ',' && line[i] != '}') continue;
    parts.push_back(trimmed(line.substr(start, i - start), " \t\""));
    start = i + 1;
  }
  codegen::Fields members;
  for (std::size_t i = 0; i + 1 < parts.size(); i += 2)
    members.emplace_back(parts[i], parts[i + 1]);
  return members;
}

/// None for a line that is no problem of this operation.
std::optional<std::uint64_t> key_of(codegen::Fields fields, const codegen::Operation& operation) {
  const bool is_named = !fields.empty() && fields[0].first == "op";
  if (is_named ? fields[0].second != operation.name : !operation.is_default) return std::nullopt;
  if (is_named) fields.erase(fields.begin());
  try {
    return hash_of(operation.parse(fields)->kernel_set());
  } catch (const Error&) {
    return std::nullopt;
  }
}

/// Visits the lines from `offset` on, an overlong one in pieces, until `visit` gives false. Gives
/// the offset after the last line that was whole.
template <class Visit>
off_t for_each_line(const Descriptor& file, off_t offset, Visit visit) {
  std::string block(kMaxLineBytes, '\0');
  for (;;) {
    const ssize_t count = pread(file.get(), block.data(), block.size(), offset);
    if (count <= 0) return offset;
    Text text(block.data(), count);
    if (text.find('\n') == Text::npos) {
      if (!visit(content_of(text)) || text.size() < block.size()) return offset;
      offset += count;
    }
    for (std::size_t end = 0; (end = text.find('\n')) != Text::npos; text.remove_prefix(end + 1)) {
      if (!visit(content_of(text.substr(0, end)))) return offset;
      offset += static_cast<off_t>(end + 1);
    }
  }
}

/// Whether the file is read as one problem a line, and so is still read with another at its end.
/// Before its first problem may come only comments, and lines that a killed writer cut short.
bool is_record(const Descriptor& file) {
  bool ours = true;
  for_each_line(file, 0, [&](Text line) {
    const codegen::Fields members = members_of(line);
    const auto has = [&](Text lower, Text upper) {
      return std::any_of(members.begin(), members.end(),
                         [&](const auto& x) { return x.first == lower || x.first == upper; });
    };
    if (has("op", "OP") || (has("n", "N") && has("k", "K"))) return false;
    const auto may_start = [&](Text start) {
      return line.substr(0, start.size()) == start.substr(0, line.size());
    };
    return ours = may_start(R"({"m": ")") || may_start(R"({"op": ")") || line[0] == '#';
  });
  return ours;
}

/// The cache may not exist yet. If it does, closing it here would drop SQLite's locks on it.
bool is_own_cache(const std::string& path, const Options& options) {
  using std::filesystem::weakly_canonical;
  try {
    return weakly_canonical(path) == weakly_canonical(writable_cache_path(options, Folders::leave));
  } catch (const std::runtime_error&) {
    return false;  // there is no cache, or no way to one of the two
  }
}

/// One write, which O_APPEND keeps whole beside those of other processes.
bool append(const Descriptor& file, std::string line) {
  // A writer that was killed may have left half a line.
  char last = '\n';
  const off_t size = lseek(file.get(), 0, SEEK_END);
  if (size > 0 && pread(file.get(), &last, 1, size - 1) == 1 && last != '\n') line.insert(0, "\n");
  return write(file.get(), line.data(), line.size()) == static_cast<ssize_t>(line.size());
}

}  // namespace

void Recorder::record(const codegen::Problem& problem) {
  if (!is_on() || stopped_) return;
  const std::uint64_t key = hash_of(problem.kernel_set());
  if (locked([&] { return known_.count(key) != 0; })) return;

  if (is_own_cache(path_, options_)) return stop("is the cache; name another file");

  const auto warn_unwritable = [&] {
    monitor_.warn(
        path_, fmt::format("{} (CK_JIT_RECORD) cannot be written: {}", path_, last_system_error()));
  };
  const Descriptor file(
      [&] { return open(path_.c_str(), O_RDWR | O_APPEND | O_CREAT | O_CLOEXEC, 0666); });
  struct stat status{};
  if (!file || fstat(file.get(), &status) != 0) {
    warn_unwritable();
    remember(key);
    return;
  }
  // A pipe or a terminal holds nothing to read back, or to spoil.
  if (!S_ISFIFO(status.st_mode) && !S_ISCHR(status.st_mode)) {
    if (!is_record(file)) {
      return stop("holds something other than a record, and is left untouched; name another file");
    }
    catch_up(file, status.st_size, problem.operation());
  }
  if (remember(key) && !append(file, json_line(to_fields(problem)))) warn_unwritable();
}

void Recorder::catch_up(const Descriptor& file, off_t size, const codegen::Operation& operation) {
  const off_t start = locked([&] { return bytes_read_[&operation]; });
  const off_t end = for_each_line(file, start <= size ? start : 0, [&](Text line) {
    if (const auto key = key_of(members_of(line), operation)) remember(*key);
    return !stopped_;
  });
  const StateLock lock;
  bytes_read_[&operation] = end;
}

bool Recorder::remember(std::uint64_t key) {
  {
    const StateLock lock;
    if (known_.size() < kMaxRecordedProblems || known_.count(key) != 0) {
      return known_.insert(key).second;
    }
  }
  stop(fmt::format("has reached the limit of {} problems; mark the sizes that vary as dynamic",
                   kMaxRecordedProblems));
  return false;
}

void Recorder::stop(const std::string& reason) {
  stopped_ = true;
  monitor_.warn(path_, fmt::format("{} (CK_JIT_RECORD) {}", path_, reason));
}

}  // namespace ck_jit::runtime
