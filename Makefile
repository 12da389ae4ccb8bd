SCRIPTS := tests/scripts

# Cluster tests that `make soak` runs, to keep `make test` under 40 minutes on a slow, fresh machine.
LONG := checks:: pausing:: classic_upgrade::a_patch \
  chart::the_packaged company::a_dead_node company::a_namespace company::an_image company::upgrades \
  contents::an_export contents::every_kind guards::the_stop_waits holder::past holder::without \
  planning::a_change_is_promoted platform::a_browser platform::a_changed platform::evictions \
  restores::a_backup_never tasks::admins tasks::the_tasks_of_a_realm \
  upgrades::a_cold upgrades::a_mistyped upgrades::at_zero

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
	$(SCRIPTS)/cluster-tests $(addprefix --skip ,$(LONG))

soak: export MORE_VERSIONS = 26.4.7 26.5.6 26.7.4
soak: ## A deeper model, faults and long stories; then the last commit, installed from Git, on each minor
	@$(SCRIPTS)/setup soak
	MODEL_DEPTH=2 cargo test --locked -p states explore
	@# The cuts start pods without a pause, which would starve a real Keycloak beside them.
	SUITE=soak $(SCRIPTS)/cluster-tests --nocapture cuts::
	RELEASES=1 SUITE=soak $(SCRIPTS)/cluster-tests --nocapture --skip cuts::
	DOCKERFILE=1 $(SCRIPTS)/cluster-tests $(LONG)
	for network in shared ipv6; do NETWORK=$$network SUITE=soak $(SCRIPTS)/cluster-tests company::the_main_job || exit; done
	cargo install --locked --force --git file://$(CURDIR) --root target/installed --target-dir target keycloak-operator
	for version in 26.5.6 26.6.4 26.7.0 26.7.4; do \
	  OPERATOR=target/installed/bin/keycloak-operator KEYCLOAK_VERSION=$$version \
	    $(SCRIPTS)/cluster-tests realms:: clients:: rotation:: deleting:: pausing:: contents:: || exit; \
	done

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
