# Laid over compose.yaml, it runs Triton on an NVIDIA GPU, with TensorRT.
services:
  models:
    command: [triton, write, /models/triton-gpu, --keep=3, --engine-cache=/tmp]
  triton:
    command:
      - tritonserver
      - --model-repository=/models/triton-gpu
      - --model-control-mode=poll
      - --exit-on-error=false
      - --strict-readiness=false
      - --disable-auto-complete-config
    deploy:
      resources:
        reservations:
          devices: [{driver: nvidia, count: 1, capabilities: [gpu]}]
