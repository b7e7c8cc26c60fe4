#include "tools/cli/jobs.hpp"

#include <sched.h>

#include <algorithm>
#include <atomic>
#include <chrono>
#include <cmath>
#include <filesystem>
#include <fstream>
#include <future>
#include <thread>
#include <vector>

#include "src/options.hpp"

namespace ck_jit::tools {
namespace {

namespace fs = std::filesystem;

constexpr double kBytesPerCompiler = 400 << 20;
constexpr int kMaxJobs = 1024;

/// The number at this position of a file; 0 for "max", or if there is none.
double number_in(const fs::path& file, int position = 0) {
  std::ifstream stream(file);
  double number = 0;
  for (int i = 0; i <= position; ++i) stream >> number;
  return stream ? number : 0;
}

/// Reads the files of both versions; a folder has only those of its own.
double jobs_allowed_in(const fs::path& group) {
  double jobs = kMaxJobs;
  const auto limit = [&](double quota, double unit, double (*round)(double)) {
    if (quota > 0 && unit > 0) jobs = std::min(jobs, round(quota / unit));
  };
  limit(number_in(group / "cpu.max"), number_in(group / "cpu.max", 1), std::ceil);
  limit(number_in(group / "cpu.cfs_quota_us"), number_in(group / "cpu.cfs_period_us"), std::ceil);
  for (const char* name : {"memory.max", "memory.high", "memory.limit_in_bytes"}) {
    limit(number_in(group / name), kBytesPerCompiler, std::floor);
  }
  return jobs;
}

int count_in(const char* variable, int otherwise) {
  const long count = std::strtol(runtime::environment(variable).c_str(), nullptr, 10);
  return count > 0 && count <= kMaxJobs ? static_cast<int>(count) : otherwise;
}

}  // namespace

int jobs_allowed_by_cgroups(const std::string& root) {
  double jobs = kMaxJobs;
  std::ifstream membership(root + "/proc/self/cgroup");
  std::string id, controllers, path;
  while (std::getline(membership, id, ':') && std::getline(membership, controllers, ':') &&
         std::getline(membership, path)) {
    // Every ancestor's limit holds too. A container may see its own group as the top.
    fs::path group = fs::path(root + "/sys/fs/cgroup") / controllers;
    jobs = std::min(jobs, jobs_allowed_in(group));
    for (const fs::path& name : fs::path(path).relative_path()) {
      jobs = std::min(jobs, jobs_allowed_in(group /= name));
    }
  }
  return std::max(1, static_cast<int>(jobs));
}

int default_jobs() {
  cpu_set_t allowed;
  const auto all = static_cast<int>(std::thread::hardware_concurrency());
  const int cpus = sched_getaffinity(0, sizeof allowed, &allowed) == 0 ? CPU_COUNT(&allowed) : all;
  // A launcher need not bind its ranks, which would then each claim the whole node.
  const int ranks =
      std::max(count_in("OMPI_COMM_WORLD_LOCAL_SIZE", 1), count_in("MPI_LOCALNRANKS", 1));
  const int share = std::min(all, jobs_allowed_by_cgroups("")) / ranks;
  return std::max(1, std::min({cpus, share, count_in("SLURM_CPUS_PER_TASK", cpus)}));
}

void run_jobs(std::size_t count, int jobs, const std::function<void(std::size_t)>& work,
              const std::function<void()>& watch) {
  std::atomic<std::size_t> next = 0;
  const auto serve = [&] {
    try {
      for (std::size_t i = next++; i < count; i = next++) work(i);
    } catch (...) {
      next = count;
      throw;
    }
  };
  std::vector<std::future<void>> workers(std::min<std::size_t>(count, jobs));
  for (std::future<void>& worker : workers) worker = std::async(std::launch::async, serve);
  for (const std::future<void>& worker : workers) {
    while (worker.wait_for(std::chrono::milliseconds(100)) != std::future_status::ready) watch();
  }
  for (std::future<void>& worker : workers) worker.get();
}

}  // namespace ck_jit::tools
