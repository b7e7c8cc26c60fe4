#!/usr/bin/env bash
#SBATCH --job-name=ck-jit-warm
#SBATCH --ntasks=8
#SBATCH --cpus-per-task=4
#SBATCH --mem-per-cpu=512M
#SBATCH --time=00:30:00
#
# Pre-warms on CPU nodes: each task compiles its shard, and the shards become one file. The folder
# of OUTPUT must be one that every node sees. If the job is cut short, submit it again.
#
#   sbatch examples/warm.sbatch OUTPUT --arch gfx942 --tokens 1..8192 path/to/config.json
set -euo pipefail

output=$1
shift
shards=$output.shards
mkdir -p "$shards"

srun --cpus-per-task="$SLURM_CPUS_PER_TASK" \
  ck-jit-warm --shard auto --cache "$shards/{shard}.db" "$@"

ck-jit cache merge --cache "$output" "$shards"/*.db
ck-jit-warm --check --cache "$output" "$@"
rm -r "$shards"
