# Everything on one node with no GPU. Nothing is replicated, so guard no real kitchen with it.
trial:
  enabled: true
settings:
  kafka:
    partitions: 2
defaults:
  replicas: 1
  resources:
    requests: {cpu: 50m}
services:
  vision: {resources: {requests: {cpu: 100m, memory: 256Mi}}}
  audio: {resources: {requests: {cpu: 100m, memory: 256Mi}}}
  classification: {resources: {requests: {cpu: 100m, memory: 256Mi}}}
  explain: {resources: {requests: {cpu: 100m, memory: 1Gi}}}
jobs:
  models: {resources: {requests: {cpu: 250m}}}
modelVolume:
  accessMode: ReadWriteOnce
triton:
  replicas: 1
  gpus: 0
  resources:
    requests: {cpu: "1", memory: 4Gi}
networkPolicy:
  egress:
    restricted: true
