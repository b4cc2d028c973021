_target_: lab_methods.toy
n: 40
p: 6
