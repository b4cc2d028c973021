# Figure 4.4 and Tables 4.6 and 4.7: CODEC and FOCI under maps of the estimate
common: data=dense_linear confounder=pca
grids:
  - task=invariance data.n=range(100,20001,100) confounder.dim=3 replicates=3
  - data.n=5000 confounder.dim=range(0,7) replicates=20
  - data.n=5000 confounder.dim=range(2,7) task.distort=true replicates=20
