# The calibrated selector's error rate and power, on the thesis's models and on harder ones
common: selector=calibrated confounder=none replicates=200
grids:
  - data=dense_linear data.n=1000,10000
  - data=nonlinear_response data.n=500,10000 magnitude=weak,equal
  - data=nonlinear_response data.n=10000 magnitude=dominant
  - data=nonlinear_confounding data.n=5000
  - data=interaction
  - data=confounded_null data.n_confounders=0,3
  - data=sparse_sqrt data.n=1000,5000
  - data=network data.p=12,25 data.n_confounders=0,2
  - data=single_proxy replicates=100
  - data=stress data.response=binary,count,variance,sine,product replicates=100
  - data=stress data.predictors=binary,count,lognormal replicates=100
  - data=stress data.tails=3 replicates=100
  - data=stress data.n_signals=10,20 replicates=100
  - data=stress data.correlation=0.7 replicates=100
  - data=stress data.n=200 data.p=500 replicates=100
