//! What is taken over from the entries of a directory.

use super::prelude::*;

pub static DESCRIPTOR: Descriptor = Descriptor {
    parents: &[(Kind::Federation, "mappers")],
    shape: Shape::List { key: "name" },
    listing: Listing::Export,
    normalize,
    collection,
    path: by_id,
    write: request::standard,
    clearing: Clearing::EmptyValue,
    rename: Rename::InPlace,
    masked: Masked::None,
    destroys: nothing,
    fields: &[("providerId", Handling::NeverReset), ("parentId", Handling::Derived)],
    quirks: Quirks { names: NAMES, defaults, built_in, ..Quirks::NONE },
};

const NAMES: &[Name] = &[
    Name::new("config.role", &[], Spelling::Role('.')),
    Name::new("config.group", &[], Spelling::GroupPath),
    Name::new("config.groups.path", &[], Spelling::GroupPath),
];

const PROVIDER_TYPE: &str = "org.keycloak.storage.ldap.mappers.LDAPStorageMapper";

fn collection(live: &Live, mapper: &Address) -> Result<Path, Problem> {
    live.id(&mapper.parent()).map(|_| live.at("components"))
}

fn defaults(live: &Live, mapper: &Address) -> Value {
    json!({"providerType": PROVIDER_TYPE, "parentId": live.value(&mapper.parent(), "id")})
}

fn normalize(export: &mut Value) {
    for directory in each(export, "userFederation") {
        let mappers = take(&mut take(directory, "subComponents"), PROVIDER_TYPE);
        set(directory, "mappers", mappers);
    }
}

/// What Keycloak adds to a new LDAP directory, which depends on that directory's settings.
fn built_in(live: &Live, mapper: &Address) -> Option<Value> {
    let setting = |key: &str| text(&live.value(&mapper.parent(), &format!("config.{key}"))[0]);
    let (read_only, always_read) = (setting("editMode") != "WRITABLE", setting("editMode") != "UNSYNCED");
    let (is_named_by_cn, is_active_directory) =
        (setting("rdnLDAPAttribute").eq_ignore_ascii_case("cn"), setting("vendor") == "ad");
    let attribute = |model: &str, ldap: &str, [read_only, always_read, mandatory]: [bool; 3]| {
        json!({
            "user.model.attribute": [model],
            "ldap.attribute": [ldap],
            "read.only": [read_only.to_string()],
            "always.read.value.from.ldap": [always_read.to_string()],
            "is.mandatory.in.ldap": [mandatory.to_string()],
        })
    };
    let timestamp = |model, in_active_directory| {
        attribute(model, if is_active_directory { in_active_directory } else { model }, [true, always_read, false])
    };
    let config = match mapper.name() {
        "username" => attribute("username", setting("usernameLDAPAttribute"), [read_only, false, true]),
        "username-cn" => attribute("username", "cn", [read_only, false, true]),
        "first name" => {
            attribute("firstName", if is_named_by_cn { "givenName" } else { "cn" }, [read_only, always_read, true])
        }
        "last name" => attribute("lastName", "sn", [read_only, always_read, true]),
        "email" => attribute("email", "mail", [read_only, false, false]),
        "creation date" => timestamp("createTimestamp", "whenCreated"),
        "modify date" => timestamp("modifyTimestamp", "whenChanged"),
        "full name" => {
            json!({"ldap.full.name.attribute": ["cn"], "read.only": [read_only.to_string()], "write.only": ["false"]})
        }
        "MSAD account controls" => json!({"always.read.enabled.value.from.ldap": [always_read.to_string()]}),
        "Kerberos principal attribute mapper" => json!({}),
        _ => return None,
    };
    Some(json!({"config": config}))
}
