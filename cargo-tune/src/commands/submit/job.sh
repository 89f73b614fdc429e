#!/bin/sh
# One task of `cargo tune submit`: a shard, or as task 0 the final. Every value comes as an argument, so none is ever
# read as code.
folder=$1 count=$2 program=$3 task=$SLURM_ARRAY_TASK_ID
shift 3
[ "$task" = 0 ] || set -- --shard "$task/$count" "$@"
# Each task has a journal of its own, which its next attempt resumes on whichever node that gets.
TUNE_HOME=$folder/$task "$program" "$@"
echo $? >"$folder/$task.status"
