# SLURM jobs, adaptive and over TLS; needs the slurm extra
_target_: dask_jobqueue.SLURMCluster
max_workers: 16
cores: 4
processes: 1
memory: 16GB
walltime: "02:00:00"
queue: null
account: null
interface: null
log_directory: null
shared_temp_directory: ${oc.env:HOME}  # for the TLS keys; compute nodes must see it
job_script_prologue: []
job_extra_directives: []
security: true
scheduler_options:
  dashboard_address: 127.0.0.1:0
  dashboard: false
worker_extra_args: [--no-dashboard, --dashboard-address, "127.0.0.1:0"]
gpu:
  max_workers: 0
  cores: 1
  queue: null
  job_extra_directives: ["--gres=gpu:1"]
  worker_extra_args: [--no-dashboard, --dashboard-address, "127.0.0.1:0", --resources, GPU=1]
