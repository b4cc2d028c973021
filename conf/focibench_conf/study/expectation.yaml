# Conditional expectation against dimension, the forest's size, and a causal effect of -3
common: method=expectation replicates=10
grids:
  - task=expectation data=dimensions data.n=1000,10000 data.p=1,2,3,4,5 method.method=stack,additive,d_prob,j_prob,u_prob,forest,knn,svr,kernel_ridge,network,boosting
  - task=expectation data=dimensions method.method=forest method.power=1,2,5,10
  - task=expectation data=dimensions data.model=product data.p=2,5 data.queries=box,data method.method=stack,additive,j_prob,forest,svr,kernel_ridge,network,boosting
  - task=expectation data=dimensions data.model=classes data.p=2,5 method.method=stack,j_prob,forest,boosting
  - task=effect data=treatment data.model=blog,binary replicates=50
  - task=effect data=treatment method.method=d_prob,j_prob,forest,kernel_ridge replicates=20
  - task=effect data=treatment task.adjust=false
