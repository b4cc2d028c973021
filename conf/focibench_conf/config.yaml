defaults:
  - task: selection
  - data: dense_linear
  - magnitude: equal
  - confounder: pca
  - selector: foci
  - method: null
  - cluster: local
  - _self_
  - study: null
  - override hydra/sweeper: focibench

replicates: 20
seed: 0
label: null            # names a grid's cells in tables and figures
output: results
data_dir: ???          # the folder of the public data that some studies read
dry_run: false         # print the size of the sweep, and stop
time_limit: null       # seconds per replicate
target_se: null        # add replicates until target_metric has this standard error
target_metric: fdp
max_replicates: 10000  # the most that target_se may add up to
tracking: true         # log to MLflow
tracking_uri: null     # default: MLFLOW_TRACKING_URI, or else mlflow.db under output
experiment: focibench

hydra:
  mode: MULTIRUN
  help:
    app_name: focibench run
    template: |
      usage: focibench run [-m] [--config-dir FOLDER] [--cfg job] key=value[,value...] ...

      Runs every combination of the values on one Dask cluster. For example:
        focibench run -m data.n=500,2000 confounder=pca,vae confounder.dim=0,1,3 replicates=50
        focibench run study=thesis_exp2 replicates=20
      ${catalog:}

      The settings, for the options chosen:

      $CONFIG
