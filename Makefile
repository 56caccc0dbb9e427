# PINOT_VERSION picks the Pinot release of the real-cluster targets, and PINOT_CLASSPATH names one that is already there.
export PINOT_VERSION PINOT_CLASSPATH

RUN ?= .
PREFIX ?= /usr/local
PLATFORMS ?= linux/amd64 linux/arm64 darwin/amd64 darwin/arm64
VULNDB ?= https://vuln.go.dev

VERSION := $(shell sed -n 's/^const Version = "\(.*\)"/\1/p' internal/cli/version.go)
PROGRAMS := ./exporter/cmd/pinot-exporter ./remediator/cmd/pinot-remediator
BUILD := CGO_ENABLED=0 go build -trimpath -ldflags '-s -w'
SHARED := tar -cf - --exclude '*.go' --exclude tests LICENSE README.md CHANGELOG.md SECURITY.md alerts dashboards deploy docs
comma := ,
TOOL := go run ./e2e/cmd/tool
# lint runs all of go vet. go test would run a part of it again, on every dependency.
TEST := go test -vet=off
# These packages only decide, and start no goroutine. The race detector would make their property tests nine times slower.
PURE = $(shell go list ./shared/health ./internal/account)
# The remediator's tests take longest, so they start first.
CONCURRENT = $(filter-out $(PURE),$(shell go list ./remediator/... ./...))
# These tests compute much, and wait for no real clock. make test runs them without the race detector, and make e2e with it.
HEAVY := TestSimulation TestSimulationOfRestarts TestForecastsComeTrue TestOrdinaryFaultsStillHeal TestAServerThatDoesNotComeBackIsRefusedItsProof \
	TestCopiesAreExactlyOnceThroughCrashes TestCost TestPrintedAdviceObeysTheGuards TestFollowerRaisesNoFalseAlarm TestEndlessRepliesEndAtALimit \
	TestAStrugglingControllerIsAskedLess TestAtTheCapSuspiciousTablesGoFirst TestRowCountsGiveWayToManyFreshFaults TestAHealthyFleetIsReadLightlyAndEvenly
HEAVY_NAMES = $(shell echo $(HEAVY) | tr ' ' '|')
HEAVY_PACKAGES = $(sort $(dir $(shell grep -rlE --include '*_test.go' '^func ($(HEAVY_NAMES))\b' ./exporter ./internal ./remediator ./shared)))
# SIDE_BY_SIDE makes two targets at once. From version 4 on, make keeps their outputs apart.
SIDE_BY_SIDE := --no-print-directory -j 2 $(if $(filter output-sync,$(.FEATURES)),--output-sync)
# The real-cluster cases mostly wait, so many run side by side.
E2E := $(TEST) -tags e2e -v -count=1 -parallel 32
# simulate takes a package of the remediator and a number of seeds. It does nothing unless RUN matches TestSimulation.
simulate = if echo TestSimulation | grep -Eq -- '$(RUN)'; then \
	log=$$($(TEST) -v -count=1 -timeout 90m ./remediator/internal/$(1) -run TestSimulation -runs $(2)); \
	status=$$?; echo "$$log" | grep -Ev '^ *(=== (RUN|NAME)|--- PASS: TestSimulation[A-Za-z]*/)'; exit $$status; fi

.PHONY: build install dist vuln generate demo test test-short test-rules test-routing test-monitoring test-guards snapshot lint e2e e2e-with-pinot e2e-beside-pinot e2e-without-pinot bench prerequisites
.PHONY: compile fetch test-in-foreground test-in-background test-pure test-race test-heavy-race

build:
	$(BUILD) -o bin/ $(PROGRAMS)

install: build
	install -d "$(DESTDIR)$(PREFIX)/bin" "$(DESTDIR)$(PREFIX)/share/pinot-guard"
	install -m 755 bin/pinot-exporter bin/pinot-remediator "$(DESTDIR)$(PREFIX)/bin"
	$(SHARED) | tar -xof - -C "$(DESTDIR)$(PREFIX)/share/pinot-guard"

dist:
	rm -rf dist
	@set -e; for platform in $(subst $(comma), ,$(PLATFORMS)); do \
		os=$${platform%/*} arch=$${platform#*/}; name=pinot-guard-$(VERSION).$$os-$$arch; echo "dist/$$name.tar.gz"; \
		GOOS=$$os GOARCH=$$arch $(BUILD) -o "dist/$$name/" $(PROGRAMS); \
		for program in $(notdir $(PROGRAMS)); do \
			$(TOOL) cyclonedx-gomod bin -json -std -version v$(VERSION) -output "dist/$$name/$$program.cdx.json" "dist/$$name/$$program"; done; \
		$(SHARED) | tar -xof - -C "dist/$$name"; \
		tar -czf "dist/$$name.tar.gz" -C dist $$name; rm -r "dist/$$name"; \
	done
	cd dist && $$(command -v sha256sum || echo shasum -a 256) *.tar.gz > sha256sums.txt

vuln:
	$(TOOL) govulncheck -db $(VULNDB) $(PROGRAMS)

generate:
	go run ./alerts/source
	go test ./deploy -run TestGeneratedFiles -update

demo: prerequisites
	go build -o bin/demo ./e2e/cmd/demo
	@bin/demo

test: prerequisites
	@command -v "$$(go env CC)" >/dev/null || { echo "the race detector needs a C compiler: install gcc or clang" >&2; exit 1; }
	@$(MAKE) $(SIDE_BY_SIDE) compile fetch
	@$(MAKE) $(SIDE_BY_SIDE) test-in-foreground test-in-background
	@$(MAKE) --no-print-directory test-race

compile:
	go build ./...

fetch:
	go run ./e2e/cmd/fetch

test-in-foreground:
	@$(MAKE) --no-print-directory test-routing
	$(E2E) -short -timeout 15m -run 'TestAudit|TestContract|TestCycle|TestFault|TestHeal|TestSafety|TestFreshness' ./e2e

# This gets only the CPU that the foreground leaves, so nothing in it may wait for a real clock.
test-in-background:
	@nice -n 19 $(MAKE) --no-print-directory lint test-rules test-pure
	CGO_ENABLED=1 nice -n 19 go build -race ./...

test-pure:
	$(TEST) -timeout 20m $(PURE)
	$(TEST) -timeout 20m -run '^($(HEAVY_NAMES))$$' $(HEAVY_PACKAGES)

# Some packages mostly wait, so one more runs than a small machine has cores.
test-race:
	CGO_ENABLED=1 $(TEST) -race -timeout 15m -p "$$(($$(getconf _NPROCESSORS_ONLN) + 1))" -skip '^($(HEAVY_NAMES))$$' $(CONCURRENT)

test-heavy-race:
	CGO_ENABLED=1 $(TEST) -race -timeout 90m -run '^($(HEAVY_NAMES))$$' $(HEAVY_PACKAGES)

test-short:
	go test ./...

test-rules:
	$(TOOL) promtool check config alerts/prometheus.yml
	$(TOOL) promtool test rules alerts/tests/*.yml
	$(TOOL) amtool check-config alerts/alertmanager.yml

test-routing:
	$(E2E) -timeout 30m ./e2e/routing

# Runs what needs no Pinot on both monitoring stacks: the one on PATH or Debian's, and the newest, which is built once.
test-monitoring:
	@set -e; for stack in '' newest; do \
		export PINOT_GUARD_MONITORING=$$stack; \
		$(TOOL) promtool --version; \
		$(TOOL) amtool --version; \
		if echo TestRules | grep -Eq -- '$(RUN)'; then $(MAKE) --no-print-directory test-rules; fi; \
		$(E2E) -p 1 -timeout 30m -run '$(RUN)' ./e2e/routing ./e2e/grafana; \
	done

# Deletes each guard and brake of the policy in turn, and fails if no story notices.
test-guards:
	go test -tags e2e -count=1 -timeout 90m -run TestDeletingAnyGuardFailsAStory ./internal/policy

snapshot: build
	@test -n "$(RELEASE)" || { echo "name the release: make snapshot RELEASE=v1.1.0" >&2; exit 1; }
	go test -tags e2e -count=1 -run TestSnapshot ./internal/release -release '$(RELEASE)'
	go test -tags e2e -count=1 -run TestRecordScenes ./remediator/internal/app -release '$(RELEASE)' -program '$(CURDIR)/bin/pinot-remediator'

# e2e/page is a module of its own.
lint: compile
	go vet -tags e2e ./...
	go vet -C e2e/page -tags e2e ./...
	$(TOOL) golangci-lint run
	cd e2e/page && go run ../cmd/tool golangci-lint run

# The real cluster mostly waits, so the rest runs beside it on the CPU that it leaves.
e2e: prerequisites
	@$(MAKE) --no-print-directory -j 2 --keep-going e2e-with-pinot e2e-beside-pinot

e2e-with-pinot:
	$(E2E) -timeout 210m -run '$(RUN)' ./e2e

e2e-beside-pinot:
	@nice $(MAKE) --no-print-directory e2e-without-pinot

e2e-without-pinot:
	$(E2E) -timeout 10m -run '$(RUN)' ./e2e/kafkalogin
	$(E2E) -timeout 10m -p 1 -run '$(RUN)' ./e2e/internal/kube ./e2e/eviction
	$(E2E) -timeout 40m -run '$(RUN)' ./e2e/chart
	cd e2e/page && $(E2E) -timeout 20m -run '$(RUN)' .
	@if { echo TestRules; grep -Eho 'Test[A-Z][A-Za-z]+' e2e/routing/*_test.go e2e/grafana/*_test.go; } | grep -Eq -- '$(RUN)'; then \
		$(MAKE) --no-print-directory test-monitoring; fi
	@if echo TestDeletingAnyGuardFailsAStory | grep -Eq -- '$(RUN)'; then $(MAKE) --no-print-directory test-guards; fi
	@if echo TestHeavyRace | grep -Eq -- '$(RUN)'; then $(MAKE) --no-print-directory test-heavy-race; fi
	@$(call simulate,engine,10000)
	@$(call simulate,backfill,1000)

# The fleet needs only Go, so the real cluster is started only if RUN names one of its benchmarks.
bench:
	go test -timeout 120m -run '^$$' -bench '$(RUN)' -benchtime 1x ./e2e/fleet
	@if grep -Eho '^func Benchmark[A-Za-z]+' e2e/*_test.go | cut -c 6- | grep -Eq -- '$(RUN)'; then \
		$(MAKE) --no-print-directory prerequisites && $(E2E) -timeout 60m -run '^$$' -bench '$(RUN)' -benchtime 1x ./e2e; fi

prerequisites:
	@command -v go >/dev/null || { echo "go is not on PATH: install Go 1.26 or later" >&2; exit 1; }
	@command -v javac >/dev/null || { echo "javac is not on PATH: install a JDK, version 17" >&2; exit 1; }
	@command -v mvn >/dev/null || { echo "mvn is not on PATH: install Maven" >&2; exit 1; }
