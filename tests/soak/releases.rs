//! Each release in `tests/data/releases` runs first, from its own chart and binary. Then this version takes over.

use std::collections::BTreeSet;

use crate::support::*;

/// The path of each field.
fn paths(above: &str, value: &Value) -> BTreeSet<String> {
    let fields = value.as_object().into_iter().flatten().map(|(name, inner)| (format!("{above}/{name}"), inner));
    fields.flat_map(|(path, inner)| paths(&path, inner).into_iter().chain([path])).collect()
}

/// The fields of the CRDs, the Helm values, the flags and the variables.
fn offered(chart: &str, binary: &str) -> BTreeSet<String> {
    let read = |file: String| yaml(&std::fs::read_to_string(format!("{chart}/{file}")).unwrap());
    let fields = ["instances", "realms", "clients", "versionmaps"]
        .map(|kind| paths(kind, &read(format!("files/crds/keycloak{kind}.yaml"))["spec"]["versions"][0]["schema"]));
    let help = ["--help", "export --help", "plan --help"].map(|line| run(binary, &words(line))).concat();
    let flags =
        words(&help).into_iter().filter(|word| word.starts_with("--") || word.ends_with("=]")).map(str::to_owned);
    // A limit or a rule may be lifted.
    fields
        .into_iter()
        .flatten()
        .filter(|path| !["/maxItems", "/x-kubernetes-validations"].iter().any(|limit| path.ends_with(limit)))
        .chain(paths("values", &read("values.yaml".into())))
        .chain(flags)
        .collect()
}

fn metrics(shop: &Shop) -> BTreeSet<String> {
    let address = shop.operator_pods()[0]["status"]["podIP"].text().to_owned();
    let text = HTTP.get(format!("http://{address}:8080/metrics")).send().unwrap().text().unwrap();
    text.lines().filter(|line| line.starts_with("# TYPE")).map(str::to_owned).collect()
}

#[test]
fn this_version_takes_over_from_each_release_with_no_write_and_no_restart() {
    std::sync::LazyLock::force(&SHARED);
    for commit in include_str!("../data/releases").lines().filter(|line| !line.starts_with('#')) {
        let (release, (_alone, sandbox)) =
            (format!("{}/../../releases/{commit}", *CLUSTER_STATE), Sandbox::exclusive(&format!("release-{commit}")));
        let (chart, binary) = (format!("{release}/{CHART}"), format!("{release}/keycloak-operator"));
        let now = offered(CHART, env!("CARGO_BIN_EXE_keycloak-operator"));
        assert_eq!(Vec::from_iter(offered(&chart, &binary).difference(&now)), [""; 0]);
        // The version is the image's default tag. With the same one, `helm upgrade` would leave the old operator running.
        assert!(!run(&binary, &["--version"]).contains(env!("CARGO_PKG_VERSION")));

        let install_crds = |chart: &str| {
            run("helm", &words(&format!("upgrade {} --set replicaCount=0", MAIN_RELEASE.replace(CHART, chart))))
        };
        install_crds(&chart);
        let (shop, ldap) = (Shop::within(sandbox), Ldap::start("ldap-s3cret"));
        shop.helm_from(&chart, &format!("image: {{tag: '{commit}'}}"));
        shop.apply(keycloak(&format!(
            "{{image: 'quay.io/keycloak/keycloak:{}', database: {}, service: null}}",
            *VERSION,
            shop.create_database("secret")
        )));
        shop.whole_realm(&ldap.url);
        let mapper = "{name: m, protocolMapper: oidc-group-membership-mapper, config: {claim.name: groups}}";
        shop.client(
            "web",
            &format!(
                "{{serviceAccountsEnabled: true, secretRotation: {{period: 90d, overlap: 1h}},
            roles: [{{name: r}}], defaultClientScopes: [email], protocolMappers: [{mapper}]}}"
            ),
        );
        shop.admin();
        shop.assert_at_rest();
        let before = (shop.pod_ids(), shop.client_secret("web"), shop.console.everything(), shop.warnings());
        let offered_metrics = metrics(&shop);

        install_crds(CHART);
        shop.helm("{}");
        until("only the new operator runs", || shop.operator_pods().len() == 1);
        shop.run_reconciles(2);
        shop.force("kci", KC);
        shop.until_ready(&VERSION);
        stays("all is Ready", 10, || {
            ["kci", "kcr", "kcc"].iter().flat_map(|kind| shop.list(kind, "")).all(|it| it.is("Ready"))
        });
        assert_eq!(shop.proxy.writes(), [""; 0], "{commit}");
        assert!(before == (shop.pod_ids(), shop.client_secret("web"), shop.console.everything(), shop.warnings()));
        assert_eq!(shop.pods()[0]["status"]["containerStatuses"][0]["restartCount"], 0);
        assert_eq!(Vec::from_iter(offered_metrics.difference(&metrics(&shop))), [""; 0]);

        // What the release declared is still known as declared.
        shop.client("api", "{}");
        shop.realm("removals: {confirmed: [federation people, keyProvider curve, user temp]}");
        assert!(shop.console.get("/roles/clerk").is_null() && shop.console.get("/users?username=temp") == json!([]));
    }
}

#[test]
fn an_upgrade_that_format_2_began_is_finished_and_its_backups_are_restored() {
    let (sandbox, commit) = (Sandbox::without_operator("begun"), "e02dd74");
    let commit = include_str!("../data/releases").lines().find(|line| line.starts_with(commit)).unwrap();
    sandbox.helm_from(
        &format!("{}/../../releases/{commit}/{CHART}", *CLUSTER_STATE),
        &format!("image: {{tag: '{commit}'}}"),
    );
    let (database, _) = (sandbox.create_database("secret"), sandbox.add_backup_claim());
    sandbox.add_migration("27.0.0");
    let upgrade =
        format!("{{rehearsal: {{image: '{POSTGRES}'}}, backup: {{image: '{POSTGRES}', claimName: backups}}}}");
    sandbox.apply(stand_in(
        "27.0.0",
        &format!("{{database: {database}, upgrade: {upgrade}, resources: {{limits: {{memory: 256Mi}}}}}}"),
    ));
    sandbox.until_ready("27.0.0");
    sandbox.set_tag("27.1.0");
    let backup = sandbox.until_ready("27.1.0")["status"]["backups"][0]["name"].clone();
    sandbox.add_migration("27.1.0");

    let history = sandbox.record_history();
    sandbox.patch("pod", "kc-0", "metadata: {finalizers: [example.com/slow]}");
    sandbox.set_tag("27.2.0");
    sandbox.until_instance(&["Stopping"]);
    sandbox.helm("{}");
    until("only the new operator runs", || sandbox.operator_pods().len() == 1);
    sandbox.patch("pod", "kc-0", "metadata: {finalizers: null}");
    assert!(sandbox.until_ready("27.2.0")["status"]["upgrades"][0]["backup"].is_string());
    assert_eq!(sandbox.events(KC, "DrainCancelled"), [""; 0]);
    history.assert_minors_never_met();

    sandbox.edit(&format!("{{image: 'localhost/stand-in:27.0.0', database: {{restoreFrom: {backup}}}}}"));
    sandbox.until_ready("27.0.0");
    assert_eq!(sql(&sandbox.database(), "select version from migration_model"), "27.0.0");
}
