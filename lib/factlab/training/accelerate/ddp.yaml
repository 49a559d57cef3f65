# DDP: each process holds the whole model, and they average their gradients.
# The numbers of processes and machines come from `launch`, and the precision from the hardware.
compute_environment: LOCAL_MACHINE
distributed_type: MULTI_GPU
