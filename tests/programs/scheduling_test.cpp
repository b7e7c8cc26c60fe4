#include <ck_jit/types.hpp>

#include <map>

#include "tests/programs/shell.hpp"
#include "tools/cli/jobs.hpp"
#include "tools/warm/shard.hpp"

namespace ck_jit::tools {
namespace {

using testing::FieldsAre;
using Cgroups = Shell;

Shard automatic(std::map<std::string, std::string> variables) {
  return Shard::parse("auto", [&](const char* name) { return variables[name]; });
}

TEST(Shard, TakesItsPlaceFromTheInnermostLauncher) {
  EXPECT_THAT(automatic({{"SLURM_PROCID", "2"}, {"SLURM_STEP_NUM_TASKS", "3"}}),
              FieldsAre(2, 3, true));
  EXPECT_THAT(automatic({{"SLURM_PROCID", "0"},
                         {"SLURM_STEP_NUM_TASKS", "1"},
                         {"PMI_RANK", "5"},
                         {"PMI_SIZE", "8"}}),
              FieldsAre(5, 8, true));
  EXPECT_THAT(automatic({{"SLURM_ARRAY_TASK_ID", "4"},
                         {"SLURM_ARRAY_TASK_MIN", "1"},
                         {"SLURM_ARRAY_TASK_MAX", "4"},
                         {"SLURM_ARRAY_TASK_COUNT", "4"},
                         {"SLURM_PROCID", "1"},
                         {"SLURM_STEP_NUM_TASKS", "2"}}),
              FieldsAre(7, 8, true));
}

TEST(Shard, RefusesABatchScriptThatWouldDoOnlyOnePart) {
  EXPECT_THROW(automatic({{"SLURM_PROCID", "0"}, {"SLURM_NTASKS", "4"}}), Error);
}

TEST(Shard, NamesItsOwnFile) {
  EXPECT_EQ((Shard{3, 4, true}.file("k.db")), "k.db.shard3");
  EXPECT_EQ((Shard{3, 4, true}.file("k{shard}.db")), "k3.db");
  EXPECT_EQ((Shard{3, 4, false}.file("k.db")), "k.db");
}

TEST(Jobs, RanksShareTheirNode) {
  setenv("OMPI_COMM_WORLD_LOCAL_SIZE", "1024", 1);
  EXPECT_EQ(default_jobs(), 1);
  unsetenv("OMPI_COMM_WORLD_LOCAL_SIZE");
}

TEST_F(Cgroups, TheTightestAncestorLimitsTheJobs) {
  write("proc/self/cgroup", "0::/job/step\n");
  write("sys/fs/cgroup/job/step/cpu.max", "max 100000\n");
  write("sys/fs/cgroup/job/cpu.max", "450000 100000\n");
  EXPECT_EQ(jobs_allowed_by_cgroups(path("")), 5);
  write("sys/fs/cgroup/memory.max", "1073741824\n");
  EXPECT_EQ(jobs_allowed_by_cgroups(path("")), 2);
  write("sys/fs/cgroup/job/step/memory.max", "1000\n");
  EXPECT_EQ(jobs_allowed_by_cgroups(path("")), 1);
}

TEST_F(Cgroups, Version1InAContainerLimitsThemToo) {
  write("proc/self/cgroup", "5:memory:/docker/1\n3:cpu,cpuacct:/docker/1\n");
  write("sys/fs/cgroup/memory/memory.limit_in_bytes", "9223372036854771712\n");
  write("sys/fs/cgroup/cpu,cpuacct/cpu.cfs_quota_us", "300000\n");
  write("sys/fs/cgroup/cpu,cpuacct/cpu.cfs_period_us", "100000\n");
  EXPECT_EQ(jobs_allowed_by_cgroups(path("")), 3);
}

}  // namespace
}  // namespace ck_jit::tools
