# A minute's tour: PCA and a VAE against no adjustment and the true Z
grids:
  - data=dense_linear data.n=1000 data.p=30 data.signals=[3,10,17]
    confounder=none,pca,vae,oracle confounder.dim=1,3 replicates=12
