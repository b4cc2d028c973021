_target_: lab_methods.leaky
