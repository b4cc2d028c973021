# Tables 4.1 and 4.2: the estimate as a candidate, at both noise levels
grids:
  - data=single_proxy data.setting=1,2 data.noise=0.1,1 task.as_candidate=true
    confounder=pca confounder.dim=1 confounder.standardize=false replicates=50
