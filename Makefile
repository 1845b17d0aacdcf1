# Tools that .ci/run installed come first. Redis precedes Valkey because Valkey
# also ships a program named redis-server.
export PATH := $(CURDIR)/.tools/lint/bin:$(CURDIR)/.tools/redis/bin:$(CURDIR)/.tools/valkey/bin:$(CURDIR)/.tools/prometheus/usr/bin:$(PATH)

# The race detector needs cgo, which Go turns off when it finds no C compiler.
RACE ?= $(if $(filter 1,$(shell go env CGO_ENABLED)),-race)
SEEDS ?= 10000
FAULTS ?= 200
# 0 draws a seed.
SEED ?= 0
FUZZTIME ?= 10s
SOAK ?= 20m
BENCH ?= .
ROUNDS ?= 5

.PHONY: build package package-check test test-real test-simulated lint sim cluster-sim chaos soak bench fuzz

build:
	CGO_ENABLED=0 go build -trimpath -o picket ./cmd/picket

VERSION ?= 0.0.0-$(shell TZ=UTC git log -1 --format=%cd --date=format-local:%Y%m%d%H%M%S)
ARCHES ?= amd64 arm64
DIST ?= dist
NFPM := .tools/nfpm/nfpm

$(NFPM):
	GOBIN=$(CURDIR)/$(@D) go install github.com/goreleaser/nfpm/v2/cmd/nfpm@v2.47.0

package: $(NFPM)
	@set -e; mkdir -p $(DIST); for arch in $(ARCHES); do \
		CGO_ENABLED=0 GOOS=linux GOARCH=$$arch go build -trimpath -o dist/$$arch/picket ./cmd/picket; \
		for format in deb rpm; do \
			ARCH=$$arch VERSION=$(VERSION) $(NFPM) package -f deploy/package/nfpm.yaml -p $$format -t $(DIST); \
		done; \
	done

# Needs root and debootstrap.
package-check:
	$(MAKE) package ARCHES=$$(go env GOARCH) VERSION=1.0.0 DIST=dist/check/old
	$(MAKE) package ARCHES=$$(go env GOARCH) VERSION=1.0.1 DIST=dist/check/new
	deploy/package/check.sh dist/check/old dist/check/new

test:
	@$(MAKE) --no-print-directory -j2 test-simulated test-real

# Vetting is lint's job, and by default the race detector idles for a second whenever a process exits.
GOTEST := GORACE=atexit_sleep_ms=0 go test -vet=off
# The race detector would only slow these packages, but for the tests in CONCURRENT.
SEQUENTIAL := $(addprefix ./internal/,config directive fleet glob rdb resp statefile style \
	$(addprefix node/,backlog cluster codec dict hash list lua set settings shardlog store zset))
SIMULATED := ./internal/sim ./internal/node/clustersim
CONCURRENT := TestWriteSeesOneInstant|TestReadersRunTogether|TestRecordsAreReadOutsideTheLock

# More packages at a time would starve real servers past their timeouts, and fail their tests by chance.
test-real:
	$(GOTEST) $(RACE) -p 2 $$(go list ./... | grep -Fxv "$$(go list $(SIMULATED) $(SEQUENTIAL))")
	$(GOTEST) $(RACE) -run '$(CONCURRENT)' ./internal/node/codec ./internal/node/dict ./internal/node/store
	$(GOTEST) -p 3 $(SEQUENTIAL)

# The simulators have their own clocks, so they can take the time that the other tests spend waiting.
test-simulated:
	nice -n 19 go test -vet=off -timeout 0 $(SIMULATED)

# Collecting garbage less often makes the analysers much faster.
lint: export GOGC = 400
lint:
	@unformatted=$$(find . -name '.?*' -prune -o -name '*.go' -exec gofmt -l {} +) && \
		if [ -n "$$unformatted" ]; then echo "gofmt would change:"; echo "$$unformatted"; exit 1; fi
	go vet ./...
	golangci-lint run ./...

sim:
	go test ./internal/sim -run TestSeeds -seeds $(SEEDS)
	go test ./internal/sim -run TestDurableSeeds -seeds $(SEEDS) -timeout 0
	go test ./internal/sim -run TestClusterSeeds -seeds $(SEEDS) -timeout 0
	go test ./internal/sim -run TestPauseSeeds -seeds $(SEEDS) -timeout 0
	go test ./internal/sim -run TestFleetSeeds -seeds $$(($(SEEDS) / 40 + 1)) -timeout 0
	go test ./internal/fleet -run TestSeeds -seeds $(SEEDS) -timeout 0

cluster-sim:
	go test ./internal/node/clustersim -v -run TestSeeds -seeds $(SEEDS) -timeout 0

chaos:
	go test ./internal/chaos -v -count 1 -timeout 0 -faults $(FAULTS) -seed $(SEED)

soak:
	go test ./internal/durabletest -v -count 1 -timeout 0 -run TestSoak -soak $(SOAK)

bench:
	go test ./internal/bench -timeout 0 -run '^$$' -bench '$(BENCH)' -benchtime $(ROUNDS)x

# go test fuzzes one target at a time.
fuzz:
	@set -e; for package in $$(go list ./...); do \
		targets=$$(go test -list '^Fuzz' $$package); \
		for target in $$(echo "$$targets" | grep '^Fuzz'); do \
			echo "$$package $$target"; \
			go test $$package -run '^$$' -fuzz "^$$target\$$" -fuzztime $(FUZZTIME); \
		done; \
	done
