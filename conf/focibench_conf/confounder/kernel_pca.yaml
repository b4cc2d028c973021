# Principal components under a Gaussian kernel, approximated from landmark rows
_target_: focikit.KernelPCAConfounder
dim: 3
gamma: null
n_landmarks: 256
scaling: relative
standardize: true
refit: subsample
