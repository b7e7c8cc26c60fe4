#include "src/service/recorder.hpp"

#include <fcntl.h>
#include <unistd.h>

#include "src/system/digest.hpp"
#include "src/system/paths.hpp"

namespace ck_jit::runtime {
namespace {

/// The fields of a checked problem are printable ASCII, which JSON and {:?} quote alike.
std::string json_line(const codegen::Fields& fields) {
  std::vector<std::string> members;
  for (const auto& [name, value] : fields) {
    members.push_back(fmt::format("{:?}: {:?}", name, value));
  }
  return "{" + join(members, ", ") + "}\n";
}

/// One write, which O_APPEND keeps whole beside those of other processes.
bool append(const std::string& path, std::string line) {
  const Descriptor file(
      [&] { return open(path.c_str(), O_RDWR | O_APPEND | O_CREAT | O_CLOEXEC, 0666); });
  if (!file) return false;
  // A writer that was killed may have left half a line.
  char last = '\n';
  const off_t size = lseek(file.get(), 0, SEEK_END);
  if (size > 0 && pread(file.get(), &last, 1, size - 1) == 1 && last != '\n') line.insert(0, "\n");
  return write(file.get(), line.data(), line.size()) == static_cast<ssize_t>(line.size());
}

}  // namespace

void Recorder::record(const codegen::Fields& fields) {
  if (!is_on()) return;
  const std::string line = json_line(fields);
  if (!locked([&] { return written_.insert(hash_of(line)).second; }) || append(path_, line)) return;
  monitor_.warn(
      path_, fmt::format("{} (CK_JIT_RECORD) cannot be written: {}", path_, last_system_error()));
}

}  // namespace ck_jit::runtime
