# Tables 4.3 to 4.5: 0 to 100 components and the true Z, at both scalings
common: data=dense_linear confounder=pca,oracle confounder.scaling=relative,unit
grids:
  - data.n=10000 confounder.dim=range(0,8) replicates=100
  - data.n=1000 confounder.dim=range(0,21) replicates=20
  - data.n=1000 confounder.dim=25,50,75,100 replicates=20
