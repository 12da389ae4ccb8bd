//! Each field is set, changed and removed. What it governs follows each time, and ends as it began.

use std::collections::BTreeSet;

use crate::support::*;

/// `edit` applies a base spec with a change. A field with no values in `fields.yaml` must be tested `elsewhere`.
fn each_field(kind: &str, elsewhere: &str, edit: impl Fn(Value), look: impl Fn() -> Value) {
    let cases = yaml(include_str!("../data/fields.yaml"))[kind].as_object().unwrap().clone();
    let crd = api_get(&format!("/apis/apiextensions.k8s.io/v1/customresourcedefinitions/{kind}.k8s.bnerd.com"));
    let fields = crd.pointer("/spec/versions/0/schema/openAPIV3Schema/properties/spec/properties").unwrap();
    let covered: BTreeSet<_> = cases.keys().map(String::as_str).chain(words(elsewhere)).collect();
    assert_eq!(covered, fields.as_object().unwrap().keys().map(String::as_str).collect());

    let start = look();
    for (field, values) in cases {
        for value in values.items() {
            let before = look();
            edit(json!({&field: value}));
            until(&format!("{field}: {value} shows"), || look() != before);
        }
        edit(json!({}));
        let left = || differences("", &start, &look());
        until(&format!("these are undone without {field}: {:?}", left()), || left().is_empty());
    }
}

#[test]
fn of_an_instance() {
    let sandbox = Sandbox::new("instance-fields");
    ["gateway", "prometheus"].into_iter().for_each(install_crds_of);
    for name in ["a", "b"] {
        sandbox.put_secret(name, &["username", "password", "tls.crt", "tls.key"].map(|key| (key, name)));
    }
    sandbox.kubectl("create configmap b --from-literal ca.crt=b");
    // No node takes the pods, so that none has to start and stop. From 26.8 on, an instance that has lost
    // the feature `stateless` does not get it back by default.
    let base = json!({
        "image": "localhost/stand-in:26.7.0", "replicas": 2, "hostname": "a", "upgrade": {"preflight": false},
        "database": {"host": "none"}, "podTemplate": {"spec": {"schedulerName": "none"}},
    });
    let edit = |change: Value| {
        sandbox.apply(resource("KeycloakInstance", KC, merged(base.clone(), &change.to_string())));
        until("the operator has seen it", || !sandbox.instance().says().is_empty());
    };
    let look = || {
        let kinds = "statefulset,service,ingress,httproute,networkpolicy,pdb,servicemonitor";
        let all = yaml(&sandbox.kubectl(&format!("get {kinds} -l app.kubernetes.io/instance=kc -o json")));
        let essence = |child: &Value| {
            let spec = merged(child["spec"].clone(), "{clusterIP: null, clusterIPs: null, updateStrategy: null}");
            json!([child["kind"], child["metadata"]["name"], child["metadata"]["labels"], spec])
        };
        all["items"].items().iter().map(essence).collect()
    };
    edit(json!({}));
    until("there is a pod", || !sandbox.pods().is_empty());
    each_field(
        "keycloakinstances",
        "version image imageVersion storage upgrade backup takeOver adminIngress adminHttpRoute",
        edit,
        look,
    );
}

#[test]
fn of_a_client() {
    let shop = Shop::new("client-fields");
    shop.realm("roles: [{name: a}, {name: b}]");
    let base = json!({"serviceAccountsEnabled": true});
    let edit = |change: Value| {
        let is_public = change["publicClient"] == true || change["bearerOnly"] == true;
        let spec = if change["serviceAccountsEnabled"].is_null() && !is_public {
            merged(change, &base.to_string())
        } else {
            change
        };
        shop.client("web", &spec.to_string());
    };
    let look = || {
        let export = without_blanks(comparable(&shop.export()));
        let client = merged(export["clients"].with("clientId", "web").clone(), "secret: null");
        json!([client, export["roles"], export["users"][0]["realmRoles"], export["scopeMappings"]])
    };
    // Keycloak keeps the role uma_protection of a client that has once had this.
    edit(json!({"authorization": {}}));
    edit(json!({}));
    let elsewhere = "realmRef clientId protocol adopt deletionPolicy driftPolicy removals clientSecretRef credentialsSecret \
        secretRotation serviceAccount serviceAccountRef samlMetadata sharedWith clientScopes groups nodeReRegistrationTimeout";
    each_field("keycloakclients", elsewhere, edit, look);
}
