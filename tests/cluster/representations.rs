//! Each field of Keycloak's own realm and client can be declared, or is listed here with its reason.

use crate::support::*;

/// Fields that a spec has under another name, or in another place.
const ELSEWHERE: &[(&str, &str)] = &[
    ("Realm.realm", "realmName"),
    ("Realm.defaultRole", "defaultRoles"),
    ("Realm.adminPermissionsClient", "adminPermissions"),
    ("Realm.localizationTexts", "localizations"),
    ("Realm.scopeMappings", "clientScopes"),
    ("Realm.clientScopeMappings", "clientScopes"),
    ("Realm.identityProviderMappers", "identityProviders"),
    ("Realm.authenticatorConfig", "authenticationFlows"),
    ("Realm.components", "userFederation keyProviders userProfile workflows anonymousRegistrationPolicies"),
    ("Client.secret", "clientSecretRef"),
    ("Client.authorizationServicesEnabled", "authorization"),
    ("Client.authorizationSettings", "authorization"),
];

const NOT_DECLARED: &[(&str, &str)] = &[
    ("Realm.clients", "Each is a KeycloakClient."),
    (
        "Realm.id Realm.keycloakVersion Realm.otpSupportedApplications Client.id Client.access Client.origin",
        "Keycloak works it out.",
    ),
    (
        "Realm.federatedUsers Client.notBefore Client.registeredNodes Client.registrationAccessToken",
        "It changes as the realm is used.",
    ),
    ("Realm.userFederationProviders Realm.userFederationMappers Realm.protocolMappers", "Only old exports have it."),
    ("Client.surrogateAuthRequired", "Keycloak stores it, and never acts on it."),
    ("Client.type", "Client types are an experimental feature."),
];

/// Without those that Keycloak has deprecated.
fn fields(class: &str) -> Vec<String> {
    let jar = format!("/opt/keycloak/lib/lib/main/org.keycloak.keycloak-core-{}.jar", *VERSION);
    let class = format!("org.keycloak.representations.idm.{class}Representation");
    let listing =
        SHARED.0.kubectl(&format!("exec kc-0 -c keycloak -- /usr/jvm/bin/javap -J-Xmx64m -p -v -cp {jar} {class}"));
    let members = listing.split_once("\n{\n").unwrap().1.split("\n\n").filter(|member| !member.contains("Deprecated"));
    let declarations = members.filter_map(|member| member.lines().next()?.strip_suffix(';'));
    let fields = declarations.filter(|line| !line.contains('(') && !line.contains(" static "));
    fields.map(|line| line.rsplit(' ').next().unwrap().to_owned()).collect()
}

#[test]
fn each_field_of_a_realm_and_a_client_can_be_declared_or_has_its_reason() {
    let mut unexplained = Vec::new();
    for (class, plural, at_least) in [("Realm", "keycloakrealms", 120), ("Client", "keycloakclients", 30)] {
        let fields = fields(class);
        assert!(fields.len() > at_least, "{fields:?}");
        let crd = api_get(&format!("/apis/apiextensions.k8s.io/v1/customresourcedefinitions/{plural}.k8s.bnerd.com"));
        let spec = crd.pointer("/spec/versions/0/schema/openAPIV3Schema/properties/spec/properties").unwrap();
        for field in fields {
            let name = format!("{class}.{field}");
            let places = ELSEWHERE.iter().find(|(own, _)| *own == name).map_or(field.as_str(), |(_, places)| places);
            let is_declarable = words(places).iter().all(|place| spec[place].is_object())
                || (class == "Realm" && keycloak_operator::is_realm_setting(&field));
            let has_reason = NOT_DECLARED.iter().any(|(names, _)| words(names).contains(&name.as_str()));
            unexplained.extend((is_declarable == has_reason).then_some(name));
        }
    }
    assert_eq!(unexplained, [""; 0]);
}
