# Set size and MSPE of a selector followed by a random forest, over random splits
_target_: focibench.tasks.prediction.run
test_share: 0.2
n_trees: 100
dims: null  # a list: choose confounder.dim among these by cross-validation
inner_folds: 3
