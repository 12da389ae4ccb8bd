SCRIPTS := tests/scripts

.PHONY: demo down test soak bench docs lint setup generate record dist

demo: ## A tour on a local cluster, which is left running
	@$(SCRIPTS)/setup
	@$(SCRIPTS)/demo

down: ## Removes the local clusters
	@$(SCRIPTS)/demo down
	@$(SCRIPTS)/cluster down

test: lint ## Lint, unit tests and cluster tests
	cargo test --locked
	$(SCRIPTS)/cluster-tests

soak: setup ## A deeper look at the state machine, faults, and realms and clients on each supported minor
	MODEL_DEPTH=2 cargo test --locked -p states explore
	SUITE=soak $(SCRIPTS)/cluster-tests --nocapture
	for version in 26.5.6 26.6.4 26.7.0; do \
	  KEYCLOAK_VERSION=$$version $(SCRIPTS)/cluster-tests realms:: clients:: rotation:: deleting:: pausing:: contents:: || exit; \
	done

bench: setup ## The figures in docs/performance.md
	@$(SCRIPTS)/bench $(PARTS)

docs: ## The docs as a site
	@$(SCRIPTS)/docs

lint: setup
	@$(SCRIPTS)/lint

generate: ## Rewrites the CRDs and the generated docs
	UPDATE=1 cargo test

record: setup ## Keeps what this version stores, for later ones to open
	$(SCRIPTS)/cluster-tests --ignored promises::record

dist: ## The packaged chart and the plain manifest, for the image repository IMAGE
	$(SCRIPTS)/dist target/dist $(or $(IMAGE),$(error set IMAGE))

setup:
	@$(SCRIPTS)/setup tests
