# Your own table: CSV, TSV, Parquet or xlsx
_target_: focibench.scenarios.files.table
path: ???
target: ???
given: []
drop: []
keep: []
categorical: []
signals: null
repeats: auto
sheet: null
decimal: null
