# Causal direction on the blog's models, on random mechanisms and on the Tübingen pairs
common: task=direction method=direction data=pairs replicates=10
grids:
  - data.model=N-N2,N-N3,M-M2,M-M3,M-M4,M-M5,M-M6,M-M7,IVB-IVA,IVB-IVC,EXP-EXP2,EXP-EXP3,EXP-EXP4,EXP2-EXP4,EXP-EXP5,EXP2-EXP5 method.method=auto,lingam,residual_pvalue,residual_statistic
  # The regressors
  - data.model=N-N2,N-N3,M-M2,M-M3,M-M4,M-M5,M-M6,IVB-IVA data.n=1000 method.method=residual_statistic method.regressor=linear,knn,kernel_ridge,gaussian_process,svr,forest
  # The noise sweep
  - data.noise=0.1,0.2,0.5,1.0,1.5,2.0,3.0,5.0,10.0 data.n=1000,10000 method.method=auto,residual_pvalue
  - data.model=additive,scaled,multiplicative,post_nonlinear,mixed,confounded data.n=1000 method.method=auto,lingam,residual_pvalue,residual_statistic replicates=100
  - data=tuebingen method.method=auto,lingam,residual_pvalue,residual_statistic replicates=200
