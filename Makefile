# One set of flags for all targets, so that they share Go's build cache.
export CGO_ENABLED := 0
export GOFLAGS := -trimpath

TOOLS := $(CURDIR)/.tools
export PATH := $(TOOLS)/bin:$(PATH)
export KUBE_BIN ?= $(TOOLS)/bin
# The linter caches findings by a package's content but stores them with
# absolute paths, so a shared cache would report another checkout's files.
export GOLANGCI_LINT_CACHE := $(TOOLS)/lint-cache

.PHONY: build test lint tools controller-gen e2e e2e-host bench fuzz generate dist

build:
	go build -o bin/vino-bmc ./cmd/vino-bmc

# The race detector needs a C compiler. Plain `go test ./...` does not.
test:
	CGO_ENABLED=1 go test -race ./...

lint:
	go vet -tags e2e,host ./...
	golangci-lint run ./...

tools:
	e2e/rig/install $(TOOLS)
	$(MAKE) controller-gen

controller-gen:
	GOBIN=$(TOOLS)/bin go install sigs.k8s.io/controller-tools/cmd/controller-gen@v0.23.0

# The suites spend a third of their time waiting, so three of them fill two cores.
e2e: build
	go test -tags e2e -count 1 -p 3 -timeout 25m ./e2e/... ./vm/libvirt

# Too slow for CI: its machines are emulated inside an emulated host.
e2e-host:
	e2e/rig/with-host go test -tags e2e,host -count 1 -timeout 3h -v ./e2e/host

# BENCH picks benchmarks by name. URL polls that Redfish service instead.
BENCH := $(if $(URL),URL,.)
bench: export VINO_BMC_BENCH_URL = $(URL)
bench:
	go test -tags e2e -run '^$$' -bench '$(BENCH)' -benchtime 1x -timeout 1h ./e2e/bench

FUZZTIME := 2m
fuzz:
	@git grep -o '^func Fuzz\w*' -- '*_test.go' | while IFS=': ' read -r file _ target; do \
		echo "$$target"; \
		go test -run '^$$' -fuzz "^$$target$$" -fuzztime $(FUZZTIME) -fuzzminimizetime 2s "./$$(dirname "$$file")" || exit; \
	done

generate: controller-gen
	go generate ./...

dist:
	packaging/dist
