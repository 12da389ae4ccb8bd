SCRIPTS := tests/scripts

.PHONY: demo down test soak mutants bench docs lint setup generate record dist images build demo-images binary

demo: ## A tour on a local cluster, which is left running
	@# The downloads go on while the compiler works.
	@$(MAKE) --no-print-directory -j2 demo-images binary
	@$(SCRIPTS)/demo

down: ## Removes the local clusters
	@$(SCRIPTS)/demo down
	@$(SCRIPTS)/cluster down

test: ## Lint, unit tests, database tests and cluster tests
	@# The downloads go on while the compiler works.
	@$(MAKE) --no-print-directory -j2 images build
	@$(SCRIPTS)/lint
	cargo test --locked
	$(SCRIPTS)/database-tests
	$(SCRIPTS)/cluster-tests $$($(SCRIPTS)/soak --skips)

soak: ## The long tests. PARTS chooses among those in tests/scripts/soak
	@$(SCRIPTS)/soak $(PARTS)

mutants: ## Checks that the tests notice each small break of the pure code
	@$(SCRIPTS)/mutants

bench: ## The figures in docs/performance.md
	@$(SCRIPTS)/setup soak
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

images: setup
	@$(SCRIPTS)/images build 26.6.4 26.7.0 26.7.3

demo-images:
	@$(SCRIPTS)/setup
	@$(SCRIPTS)/images build 26.6.4 26.7.0

binary:
	cargo build --locked

build:
	cargo test --locked --no-run

setup:
	@$(SCRIPTS)/setup tests
