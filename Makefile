PYTHON ?= python3
BIN := .venv/bin
PROTO_OUT ?= shared
export PATH := $(CURDIR)/$(BIN):$(PATH)
# uv trusts the system's certificates, as pip does.
export UV_SYSTEM_CERTS := 1
# uv installs no bytecode. Unless Python may keep it, every process compiles its libraries again.
unexport PYTHONDONTWRITEBYTECODE

.PHONY: demo test install lint bench results chaos docs protos weights constraints

demo: install
	@$(BIN)/mirepoix demo

test: lint
	@# Two processes of one thread each, as idle OpenMP threads would spin on the other's core.
	OMP_NUM_THREADS=1 $(BIN)/pytest --numprocesses 2 --dist loadgroup --no-loadscope-reorder

install: .venv/installed

.venv/installed: pyproject.toml constraints.txt
	$(PYTHON) -m venv .venv
	$(BIN)/pip install --quiet --constraint constraints.txt uv
	$(BIN)/uv pip install --python .venv --constraint constraints.txt --editable '.[dev]'
	touch $@

lint: install
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports
	$(BIN)/buf lint protos
	$(BIN)/buf format --diff --exit-code protos

bench: install
	$(BIN)/python -m benchmarks.beside
	$(BIN)/python -m benchmarks.beside.sizing
	$(BIN)/python -m benchmarks.scale

# The figures in docs/results.md, and those of single features.
results: install
	for name in vision_accuracy guard payloads connector notify allergens nutrition unknown_ingredients \
		dishes rgbnet operations distress tuning; \
		do $(BIN)/python -m benchmarks.$$name || exit; done

chaos: install
	OMP_NUM_THREADS=1 $(BIN)/python -m tests.chaos

docs: install
	$(BIN)/python -m tests.manual.settings_page

protos: install
	$(BIN)/python -m grpc_tools.protoc -Iprotos --python_out=$(PROTO_OUT) --mypy_out=quiet:$(PROTO_OUT) \
		--grpc_python_out=$(PROTO_OUT) --mypy_grpc_out=quiet:$(PROTO_OUT) protos/mirepoix/v1/*_service.proto
	$(BIN)/python -m grpc_tools.protoc -Iprotos --python_out=$(PROTO_OUT) --mypy_out=quiet:$(PROTO_OUT) \
		$(filter-out %_service.proto,$(wildcard protos/mirepoix/v1/*.proto))
	$(BIN)/buf build protos --as-file-descriptor-set --exclude-imports --output $(PROTO_OUT)/mirepoix/v1/contract.binpb

weights: install
	bash tools/mirepoix_lab/shipped_weights.sh

constraints:
	$(BIN)/uv pip compile pyproject.toml --extra dev --universal --python-version 3.11 \
		--no-header --no-annotate --quiet --output-file constraints.txt
