---
apiVersion: v1
kind: Pod
metadata:
  name: gpu-rdma
spec:
  restartPolicy: Never
  containers:
    - name: main
      image: nvcr.io/nvidia/cuda:12.4.1-base-ubuntu22.04
      command: [sh, -c, "nvidia-smi -L && ls /dev/infiniband"]
      securityContext:
        capabilities:
          add: [IPC_LOCK]
      resources:
        limits:
          nvidia.com/gpu: 1
          # One share gives every compute HCA of the node.
          rdma/rdma_ib: 1
      volumeMounts:
        - {name: shm, mountPath: /dev/shm}
  volumes:
    # NCCL needs more than the default 64 MB.
    - {name: shm, emptyDir: {medium: Memory}}
