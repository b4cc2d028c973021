# Table 5.1: set size and MSPE on the red wines, with alcohol hidden
common: task=prediction data=wine replicates=20
grids:
  - label=FOCI confounder=none
  - label=OPCA confounder=pca task.dims=[1,2,3,5]
  - label=FPCA confounder=pca confounder.dim=10
  - label=OVAE confounder=vae task.dims=[1,2,3,5]
  - label=LASSO confounder=none selector=lasso
  - label=SCAD confounder=none selector=scad
