# Wine Quality (Cortez et al. 2009) with alcohol hidden; from OpenML unless data.path is given
_target_: focibench.scenarios.files.table
path: ${call:focibench.scenarios.files.fetch_red_wine}
target: quality
drop: [alcohol]
repeats: auto  # keep: the thesis's protocol
