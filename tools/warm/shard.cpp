#include "tools/warm/shard.hpp"

#include <optional>
#include <string_view>

#include "codegen/common/errors.hpp"
#include "tools/lists/spelling.hpp"
#include "tools/lists/text.hpp"

namespace ck_jit::tools {
namespace {

using Environment = std::function<std::string(const char*)>;

constexpr std::int64_t kMaxShards = 1 << 20;

Shard checked(std::int64_t index, std::int64_t count) {
  if (count < 1 || count > kMaxShards) reject("--shard: N must be from 1 to {}", kMaxShards);
  if (index < 0 || index >= count) {
    reject("--shard: there is no shard {} of {}; they count from 0 to {}", index, count, count - 1);
  }
  return {index, count};
}

/// MPI comes first, as ranks that mpirun starts in a Slurm job inherit that job's variables. Only
/// srun sets SLURM_STEP_NUM_TASKS: a batch script has SLURM_NTASKS too, but runs once.
std::optional<Shard> rank_of(const Environment& environment) {
  for (const auto& [rank, size] : {std::pair{"OMPI_COMM_WORLD_RANK", "OMPI_COMM_WORLD_SIZE"},
                                   {"PMI_RANK", "PMI_SIZE"},
                                   {"SLURM_PROCID", "SLURM_STEP_NUM_TASKS"}}) {
    if (environment(rank).empty() || environment(size).empty()) continue;
    return checked(whole_number(rank, environment(rank)), whole_number(size, environment(size)));
  }
  return std::nullopt;
}

std::optional<Shard> array_task_of(const Environment& environment) {
  if (environment("SLURM_ARRAY_TASK_ID").empty()) return std::nullopt;
  const auto number = [&](const char* name) { return whole_number(name, environment(name)); };
  const std::int64_t first = number("SLURM_ARRAY_TASK_MIN");
  const std::int64_t count = number("SLURM_ARRAY_TASK_COUNT");
  if (number("SLURM_ARRAY_TASK_MAX") - first + 1 != count) {
    reject("--shard auto needs a job array with consecutive indices, such as --array=0-7");
  }
  return checked(number("SLURM_ARRAY_TASK_ID") - first, count);
}

}  // namespace

Shard Shard::parse(const std::string& text, const Environment& environment) {
  if (text != "auto") {
    const std::size_t slash = text.find('/');
    if (slash == std::string::npos) reject("--shard takes I/N or auto, not {}", in_quotes(text));
    return checked(whole_number("--shard", text.substr(0, slash)),
                   whole_number("--shard", text.substr(slash + 1)));
  }
  const std::optional<Shard> rank = rank_of(environment), task = array_task_of(environment);
  if (!rank && !task) {
    reject("--shard auto needs srun, mpirun or a Slurm job array; elsewhere, give --shard I/N");
  }
  const Shard inner = rank.value_or(Shard()), outer = task.value_or(Shard());
  return {outer.index * inner.count + inner.index, outer.count * inner.count, true};
}

std::string Shard::file(std::string path) const {
  constexpr std::string_view kMark = "{shard}";
  const std::size_t mark = path.find(kMark);
  if (mark != std::string::npos) return path.replace(mark, kMark.size(), std::to_string(index));
  return automatic ? fmt::format("{}.shard{}", path, index) : path;
}

}  // namespace ck_jit::tools
