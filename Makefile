export GOTOOLCHAIN := go1.27.3

LINT_VERSION := v2.15.0
LINT := bin/golangci-lint-$(LINT_VERSION)
# The slow tests mostly wait, so a third package can run beside them even on two cores.
TEST_FLAGS := -p 3

.PHONY: demo cluster-demo test test-race test-interop lint cross bench

## demo: count the words in this project's manual
demo:
	go run ./cmd/ramjet run wordcount --in docs --glob '*.md' --top 10

## cluster-demo: run a job on three processes, kill one, and check the result
cluster-demo:
	go run ./examples/cluster

## test: everything that needs only Go
test:
	go test $(TEST_FLAGS) ./...

## test-race: the same under the race detector, which needs a C compiler
test-race:
	go test -race -short ./...

## test-interop: against real Hazelcast, its clients, Kafka and PostgreSQL; see docs/testing.md for what it needs
test-interop:
	go test $(TEST_FLAGS) -tags interop -count=1 ./interop/...

## lint: go vet and golangci-lint
lint: $(LINT)
	go vet -tags interop ./...
	$(LINT) run

## cross: build for the other platforms, without cgo
cross:
	for t in linux/arm64 darwin/arm64 windows/amd64; do CGO_ENABLED=0 GOOS=$${t%/*} GOARCH=$${t#*/} go build ./... || exit 1; done

## bench: measure beside real Jet and Flink; needs a JDK and Maven
bench:
	go run ./bench

# It is built here because one built by an older Go cannot parse generic methods.
$(LINT):
	GOBIN=$(CURDIR)/bin go install -ldflags=-s github.com/golangci/golangci-lint/v2/cmd/golangci-lint@$(LINT_VERSION)
	mv bin/golangci-lint $@
