# Correlation screening
_target_: lab_methods.Screen
seconds: 0.0
fault: null
