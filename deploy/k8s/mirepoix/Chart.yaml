apiVersion: v2
name: mirepoix
description: Self-hosted kitchen intelligence, on Kafka, Triton and PostgreSQL
type: application
version: 0.5.0
appVersion: 0.5.0
# For the sleep action that lets a pod leave its Service before it stops.
kubeVersion: ">=1.30.0-0"
