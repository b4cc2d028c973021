# Tables 4.10 to 4.22 and Figures 4.6 to 4.8: PCA against the thesis's VAE
common: data=nonlinear_response magnitude=weak,equal,dominant replicates=1
grids:
  - data.n=500,10000 selector=stability confounder=pca,vae confounder.dim=range(0,21)
    confounder.architecture=thesis confounder.posterior=sample
  - data.n=10000 task=magnitudes
