# RCoT's level and power, against its plain form, the Prob score and a CODEC permutation test
common: task=independence method=rcot replicates=200
grids:
  # Weak nulls, their alternatives, and strong nulls
  - data=common_cause data.model=mean data.noise=1.0 data.link=0.0,0.5 data.n=1000,10000 data.n_given=1,3,5 method.method=adaptive,plain
  - data=common_cause data.model=sum data.n=1000,10000 data.n_given=1,3,5 method.method=adaptive,plain
  # Other shapes
  - data=common_cause data.model=waves,product,radius,spread,heavy,levels data.n=1000,10000 method.method=adaptive,plain replicates=100
  - data=common_cause data.model=sum,waves,product data.n_given=10 method.method=adaptive,plain replicates=100
  - data=common_cause data.model=sum,waves,product,radius,spread,heavy,levels data.link=0.15 method.method=adaptive,plain replicates=100
  # The blog's 36 relations, five times each
  - data=relations data.n=2000,10000 method.method=adaptive,plain replicates=180
  - data=relations data.n=2000,10000 method=prob method.power=1,3 replicates=180
  - data=relations data.n=2000 method=codec_test method.n_permutations=39 replicates=180
  - data=relations method.method=plain method.bandwidth=unit replicates=180
  - data=relations method.method=plain method.n_features=2 method.n_given_features=2 replicates=180
  - data=relations method.method=plain method.n_given_features=5,25 replicates=180
  - data=relations method.method=plain method.n_features=15 method.n_given_features=300 replicates=180
  - data=relations method.method=plain task.sensitivity=1,5,10 replicates=180
  # The nonlinear block, and the statistic's growth in n
  - data=relations data.model=A-C-given-B-D,B-C-given-A,B-D-given-A-C method.method=adaptive,plain replicates=100
  - data=relations data.model=L8-L9,L1-L2 data.n=1000,10000,100000 replicates=20
