SCRIPTS := tests/scripts

.PHONY: demo down test soak bench docs lint setup generate

demo: setup ## A tour on a local cluster, which is left running
	@$(SCRIPTS)/demo

down: ## Removes the local clusters
	@$(SCRIPTS)/demo down
	@$(SCRIPTS)/cluster down

test: lint ## Lint, unit tests and cluster tests
	cargo test --locked
	$(SCRIPTS)/cluster-tests

soak: setup ## A deeper look at the state machine, and realms and clients on each supported minor
	MODEL_DEPTH=2 cargo test --locked -p states explore
	for version in 26.5.6 26.6.4 26.7.0; do \
	  KEYCLOAK_VERSION=$$version $(SCRIPTS)/cluster-tests realms:: clients:: rotation:: deleting:: pausing:: contents:: || exit; \
	done

bench: setup ## The figures in docs/performance.md
	@$(SCRIPTS)/bench $(PARTS)

docs: ## The docs as a site
	@$(SCRIPTS)/docs

lint: setup
	cargo fmt --check
	cargo clippy --locked --all-targets --test cluster --bench measure -- -D warnings
	shellcheck $(SCRIPTS)/* .ci/run
	shellcheck --shell=bash $(wildcard src/instance/render/scripts/*.sh)

generate: ## Rewrites the CRDs and the generated docs
	UPDATE=1 cargo test

setup:
	@$(SCRIPTS)/setup
