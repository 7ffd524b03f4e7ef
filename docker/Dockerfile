# From the repository's root:
#   docker build --file docker/Dockerfile --target core --tag mirepoix:0.5.0-core .
#
#   core    gateway, guard, notify, policy, replay, and the topic and migration jobs
#   senses  connector, the encoders, fusion and classification, which leave networks to Triton
#   full    explain and `mirepoix triton write`, which need torch; or everything in one container

FROM python:3.11-slim-trixie AS base

FROM base AS wheel
WORKDIR /source
COPY constraints.txt ./
# The constraints pin it.
# hadolint ignore=DL3013
RUN pip install --no-cache-dir --constraint constraints.txt uv
COPY pyproject.toml README.md ./
COPY shared shared
COPY services services
COPY tools tools
RUN uv build --wheel --out-dir dist
# A read-only root cannot keep bytecode, so each start would compile it all again.
ENV VIRTUAL_ENV=/opt/mirepoix UV_COMPILE_BYTECODE=1 UV_CONSTRAINT=constraints.txt

FROM wheel AS install-core
RUN uv venv "$VIRTUAL_ENV" && uv pip install "$(echo dist/*.whl)[cluster]"

FROM install-core AS install-senses
RUN uv pip install "$(echo dist/*.whl)[cluster,media]"

FROM install-senses AS install-full
# `cpu` takes torch from its makers' index, without 3 GB of CUDA.
ARG UV_TORCH_BACKEND
RUN uv pip install "$(echo dist/*.whl)[cluster,models]"

FROM base AS runtime
RUN useradd --uid 10001 --user-group --home-dir /tmp --no-create-home mirepoix \
    && install --directory --owner mirepoix --group mirepoix /data /models
# Only /tmp is written, unless MIREPOIX_HOME and the caches are pointed at a volume.
ENV PATH=/opt/mirepoix/bin:$PATH HOME=/tmp PYTHONUNBUFFERED=1
USER 10001:10001
EXPOSE 50051 8642 9464
ENTRYPOINT ["mirepoix"]
CMD ["--help"]

FROM runtime AS core
COPY --from=install-core /opt/mirepoix /opt/mirepoix
# numpy would start a thread for each of the node's cores, whatever the container's share.
ENV OMP_NUM_THREADS=1

FROM runtime AS senses
COPY --from=install-senses /opt/mirepoix /opt/mirepoix
ENV OMP_NUM_THREADS=1

FROM runtime AS full
COPY --from=install-full /opt/mirepoix /opt/mirepoix
