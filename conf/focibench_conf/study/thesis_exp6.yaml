# Table 4.9 and Figure 4.5: frequencies over 20 subsamples of one data set
grids:
  - data=sparse_sqrt data.n=10000 data.p=20 data.signals=[3,10,17] selector=stability
    confounder=pca confounder.dim=range(0,21) replicates=1
