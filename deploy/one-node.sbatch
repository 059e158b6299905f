#!/bin/bash
# One node, which is enough for most runs. dgrn uses the cores and memory asked for here. Submit it again to resume.
#SBATCH --job-name=dgrn
#SBATCH --ntasks=1
#SBATCH --cpus-per-task=16
#SBATCH --mem=32G
#SBATCH --time=04:00:00
## For a GPU, add: #SBATCH --gres=gpu:1

exec dgrn ot before.tsv after.tsv --paired -o run
