# Figure 4.3: does PCA recover Z?
grids:
  - task=recovery data=dense_linear data.n=10000 data.latent=normal,uniform
    confounder=pca confounder.dim=3 replicates=20
