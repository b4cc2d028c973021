# Beyond the thesis: every estimator under nonlinear confounding, and the automatic dimension
grids:
  - data=nonlinear_confounding confounder=none,pca,kernel_pca,factor,vae,oracle replicates=40
  - task=recovery data=dense_linear data.n=1000,10000 data.n_confounders=0,3
    confounder=pca confounder.dim=auto replicates=200
