// Runs many compiles at once, within what the machine allows.
#pragma once

#include <cstddef>
#include <functional>
#include <string>

namespace ck_jit::tools {

/// The compilers that this process's CPUs and its cgroups' quotas of CPU time and memory can feed.
/// The ranks of a job share their node.
int default_jobs();
/// The cgroups' part of that, of a system whose /proc and /sys lie under `root`.
int jobs_allowed_by_cgroups(const std::string& root);

/// Calls `work` for each index below `count`, in order, on `jobs` threads. Meanwhile the calling
/// thread calls `watch` ten times a second. An exception stops the rest, and is thrown from here.
void run_jobs(
    std::size_t count, int jobs, const std::function<void(std::size_t)>& work,
    const std::function<void()>& watch = [] {});

}  // namespace ck_jit::tools
