SCRIPTS := tests/scripts

.PHONY: demo down test lint setup generate

demo: setup ## A tour on a local cluster, which is left running
	@$(SCRIPTS)/demo

down: ## Removes the local clusters
	@$(SCRIPTS)/demo down
	@$(SCRIPTS)/cluster down

test: lint ## Lint, unit tests and cluster tests
	cargo test --locked
	$(SCRIPTS)/cluster-tests

lint: setup
	cargo fmt --check
	cargo clippy --locked --all-targets --test cluster -- -D warnings
	shellcheck $(SCRIPTS)/* .ci/run
	shellcheck --shell=bash $(wildcard src/instance/render/scripts/*.sh)

generate: ## Rewrites the CRDs and the generated docs
	UPDATE=1 cargo test

setup:
	@$(SCRIPTS)/setup
