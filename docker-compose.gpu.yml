# Gives Triton the machine's GPUs. It needs NVIDIA's container toolkit.
services:
  triton:
    deploy:
      resources:
        reservations:
          devices:
            - {driver: nvidia, count: all, capabilities: [gpu]}
