# Table 4.8: few and nonlinear proxies
grids:
  - data=sparse_sqrt data.n=5000 confounder=pca confounder.dim=range(0,16) replicates=20
