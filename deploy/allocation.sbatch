#!/bin/bash
# Several nodes in one Slurm job: dgrn starts workers on each with srun. Submit it again to resume.
#SBATCH --job-name=dgrn
#SBATCH --nodes=4
#SBATCH --ntasks-per-node=1
#SBATCH --cpus-per-task=32
#SBATCH --mem=64G
#SBATCH --time=04:00:00
## For dask-cuda workers, ask for GPUs in any way, such as: #SBATCH --gres=gpu:4

# With exec, Slurm's signal at the time limit reaches dgrn itself, which then stops cleanly.
exec dgrn ot before.tsv after.tsv --paired -o run --cluster allocation
