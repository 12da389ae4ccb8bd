//! What a realm does to users or clients by itself.

use super::prelude::*;

pub static DESCRIPTOR: Descriptor = Descriptor {
    parents: &[(Kind::Realm, "workflows")],
    shape: Shape::List { key: "name" },
    listing: Listing::Requests(fetch),
    normalize,
    collection: |live, _| Ok(live.at("workflows")),
    path: by_id,
    write: request::standard,
    clearing: Clearing::Omission,
    rename: Rename::InPlace,
    masked: Masked::None,
    destroys: |_, _| vec![Loss::Certain("the steps that it has scheduled")],
    fields: &[("steps", Handling::Ordered), ("steps", Handling::Required), ("state.*", Handling::Derived)],
    quirks: Quirks {
        off: NOT_ENABLED,
        names: NAMES,
        prepare,
        defaults: |_, _| json!({"enabled": true}),
        ..Quirks::NONE
    },
};

const NAMES: &[Name] = &[
    Name::new("steps", &["with", "role"], Spelling::Role('/')),
    Name::new("steps", &["with", "group"], Spelling::GroupPath),
    Name::new("if", &[], Spelling::Role('/')).argument_of("has-role"),
    Name::new("if", &[], Spelling::GroupPath).argument_of("is-member-of"),
    Name::new("if", &[], Spelling::Top(Kind::IdentityProvider)).argument_of("has-identity-provider-link"),
    Name::new("on", &[], Spelling::Role('/')).argument_of("user-role-granted"),
    Name::new("on", &[], Spelling::Role('/')).argument_of("user-role-revoked"),
    Name::new("on", &[], Spelling::GroupPath).argument_of("user-group-membership-added"),
    Name::new("on", &[], Spelling::GroupPath).argument_of("user-group-membership-removed"),
];

const PROVIDER_TYPE: &str = "org.keycloak.models.workflow.WorkflowProvider";

/// Reads the workflows. The export only tells whether there are any.
fn fetch(realm: &Path, export: &Value, selection: &Selection) -> Vec<Fetch> {
    let merge = |export: &mut Value, workflows| {
        take(slot(export, "components"), PROVIDER_TYPE);
        set(export, "workflows", workflows);
    };
    let is_due = selection.has(Kind::Workflow) && !items(&export["components"][PROVIDER_TYPE]).is_empty();
    Vec::from_iter(is_due.then(|| Fetch::list(realm.at("workflows"), merge)))
}

fn normalize(export: &mut Value) {
    for workflow in each(export, "workflows") {
        set(workflow, "enabled", workflow["enabled"] != false);
        for step in each(workflow, "steps") {
            take(step, "id");
            each_value(step, "with").filter(|value| !value.is_array()).for_each(|value| *value = json!([value]));
        }
    }
}

fn prepare(spec: &mut Value) -> Result<(), Problem> {
    for workflow in each(spec, "workflows") {
        if let on @ Value::String(_) = take(workflow, "true") {
            set(workflow, "on", on);
        }
    }
    Ok(())
}
