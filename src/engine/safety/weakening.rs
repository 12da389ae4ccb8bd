//! The changes that make a login weaker. Each function gives a phrase such as "tokens travel in URLs".

use std::collections::BTreeSet;

use serde_json::Value;

use crate::engine::model::Fields;
use crate::engine::model::address::Address;
use crate::engine::model::change::{Action, Change};
use crate::engine::model::descriptor::Handling;
use crate::engine::model::json::{items, text, texts};
use crate::engine::model::kind::Kind;
use crate::engine::model::live::Live;

/// Each flag with the value that is the weaker one.
const FLAGS: &[(Kind, &str, bool, &str)] = &[
    (Kind::Realm, "bruteForceProtected", false, "passwords can be guessed without a lockout"),
    (Kind::Realm, "registrationAllowed", true, "anyone can make an account"),
    (Kind::Realm, "verifyEmail", false, "email addresses are not verified"),
    (Kind::Realm, "duplicateEmailsAllowed", true, "two accounts can have one email address"),
    (Kind::Realm, "revokeRefreshToken", false, "a refresh token can be used again"),
    (Kind::Realm, "otpPolicyCodeReusable", true, "a one-time code can be used again"),
    (Kind::Realm, "adminEventsEnabled", false, "what admins do is not recorded"),
    (Kind::Client, "implicitFlowEnabled", true, "tokens travel in URLs"),
    (Kind::Client, "directAccessGrantsEnabled", true, "the client takes passwords, past the browser's flow"),
    (Kind::Client, "publicClient", true, "the client needs no secret"),
    (Kind::Client, "fullScopeAllowed", true, "its tokens carry every role of the user"),
    (Kind::Client, "attributes.saml.server.signature", false, "responses are not signed"),
    (Kind::Client, "attributes.saml.client.signature", false, "requests need no signature"),
    (Kind::IdentityProvider, "config.validateSignature", false, "the provider's signature is not checked"),
    (Kind::IdentityProvider, "trustEmail", true, "the provider's email addresses count as verified"),
    (Kind::RequiredAction, "defaultAction", false, "new users are no longer asked for it"),
];
const ADMIN_CLIENT: &str = "realm-management";
/// Steps that prove nothing about the user, by the beginning of their names.
const NO_FACTORS: [&str; 7] = [
    "conditional-",
    "allow-access",
    "auth-username-form",
    "direct-grant-validate-username",
    "organization",
    "idp-review-profile",
    "user-session-limits",
];
const MAX_WAYS: usize = 256;
/// In seconds.
const LONG_LIFESPAN: i64 = 3600;

/// A sentence for each thing that `change` weakens.
pub fn of_change(live: &Live, change: &Change) -> Vec<String> {
    let address = &change.address;
    let of_edits = change.edits.iter().filter_map(|edit| {
        // A new client is public or takes passwords by design, and weakens no login that exists.
        let is_new = change.action == Action::Create && !["redirectUris", "webOrigins"].contains(&edit.field.as_str());
        let why = of_field(live, address, &edit.field, &edit.old, &edit.new).filter(|_| !is_new)?;
        Some(format!("{address} ({}): {why}", edit.field))
    });
    let of_link = gives_admin_rights(live, address).filter(|_| change.action == Action::Create);
    let found = of_edits.chain(of_link.map(|why| format!("{address}: {why}")));
    found.map(|what| format!("Security gets weaker. {what}.")).collect()
}

/// Returns how an undeclared object weakens security, if it does.
pub fn of_object(live: &Live, address: &Address) -> Option<String> {
    let of_kind = match address.kind() {
        Kind::IdentityProvider | Kind::Federation => Some("it is another way to log in"),
        Kind::KeyProvider => Some("tokens that this key signs are accepted"),
        _ => None,
    };
    let empty = Fields::new();
    let of_part = |part: &Address| {
        let mut fields = live.get(part).unwrap_or(&empty).iter();
        gives_admin_rights(live, part).or_else(|| {
            fields.find_map(|(field, value)| of_field(live, part, field, &live.original(part, field), value))
        })
    };
    of_kind.map(str::to_owned).or_else(|| live.within(address).find_map(of_part))
}

fn gives_admin_rights(live: &Live, link: &Address) -> Option<String> {
    let (mut open, mut reached) = (Vec::from_iter(link.target()), BTreeSet::new());
    while let Some(next) = open.pop() {
        if next.parent() == Address::top(Kind::Client, ADMIN_CLIENT)
            || (live.realm == "master" && next == Address::top(Kind::Role, "admin"))
        {
            return (link.kind() != Kind::ScopeMapping).then(|| "it gives an admin's rights".to_owned());
        }
        let links = [Kind::Composite, Kind::RoleMapping].into_iter().flat_map(|kind| live.children(&next, kind));
        open.extend(links.filter_map(Address::target).filter(|target| reached.insert(target.clone())));
    }
    None
}

pub fn of_field(live: &Live, address: &Address, field: &str, old: &Value, new: &Value) -> Option<String> {
    let (kind, is_on) = (address.kind(), |value: &Value| value == true || value == "true");
    if let Some((.., weaker, why)) = FLAGS.iter().find(|flag| (flag.0, flag.1) == (kind, field)) {
        return (is_on(new) == *weaker && is_on(old) != *weaker).then(|| (*why).to_owned());
    }
    let rank = |value: &Value, order: [&str; 3]| order.iter().position(|it| *it == text(value));
    let is_lower = |order| rank(new, order).is_some_and(|new| Some(new) < rank(old, order));
    match (kind, field) {
        (Kind::Realm, "sslRequired") => is_lower(["none", "external", "all"]).then(|| "logins work without TLS".into()),
        (Kind::Realm, _) if field.starts_with("browserSecurityHeaders.") => {
            (new == "" && !text(old).is_empty()).then(|| "browsers no longer get this protection".into())
        }
        (Kind::Realm, "accessTokenLifespan") | (Kind::Client, "attributes.access.token.lifespan") => {
            let seconds = |value: &Value| value.as_i64().or_else(|| text(value).parse().ok());
            let is_long = seconds(new) > seconds(old).max(Some(LONG_LIFESPAN));
            is_long.then(|| "a stolen access token works for more than an hour".into())
        }
        (Kind::RequiredAction, "enabled") if address.name() == "CONFIGURE_TOTP" => {
            (!is_on(new) && is_on(old)).then(|| "users cannot set up a second factor".into())
        }
        (Kind::Realm, "passwordPolicy") => lost_password_rule(text(old), text(new)),
        (Kind::Client, "attributes.pkce.code.challenge.method") => {
            is_lower(["", "plain", "S256"]).then(|| "a stolen code can be redeemed".into())
        }
        (Kind::Client, "redirectUris" | "webOrigins") => {
            let is_any_host = |uri: &&str| {
                uri.split_once("://")
                    .map_or(*uri, |(_, rest)| rest)
                    .split('/')
                    .next()
                    .is_some_and(|host| host.ends_with('*'))
            };
            let added = texts(new).filter(is_any_host).find(|uri| texts(old).all(|before| before != *uri))?;
            Some(format!("{added:?} matches the addresses of strangers"))
        }
        (Kind::Mapper | Kind::ProviderMapper, "config.role") => {
            text(new).starts_with(ADMIN_CLIENT).then(|| "it gives an admin's rights".into())
        }
        (Kind::Flow, "executions") => of_steps(old, new),
        _ if kind.handles(field, Handling::NamesFlow) => {
            let of_realm = if field.ends_with("direct_grant") { "directGrantFlow" } else { "browserFlow" };
            let steps = |alias: &Value| {
                let alias = alias
                    .as_str()
                    .filter(|it| !it.is_empty())
                    .or(live.text(&Address::REALM, of_realm).filter(|_| kind == Kind::Client));
                Some(live.value(&Address::top(Kind::Flow, alias?), "executions")).filter(|steps| steps.is_array())
            };
            of_steps(steps(old)?, steps(new)?)
        }
        _ => None,
    }
}

fn lost_password_rule(old: &str, new: &str) -> Option<String> {
    fn rules(policy: &str) -> impl Iterator<Item = (&str, Option<u64>)> {
        let rules = policy.split(" and ").map(str::trim).filter(|rule| !rule.is_empty());
        rules.map(|rule| {
            rule.split_once('(').map_or((rule, None), |(name, rest)| (name, rest.trim_end_matches(')').parse().ok()))
        })
    }
    let is_kept = |(name, least): &(&str, Option<u64>)| {
        let is_upper_limit = ["maxLength", "forceExpiredPasswordChange", "maxAuthAge"].contains(name);
        rules(new).any(|(own, number)| own == *name && (is_upper_limit || number >= *least))
    };
    rules(old)
        .find(|rule| !is_kept(rule))
        .map(|(name, _)| format!("the rule {name} for passwords is gone or asks for less"))
}

/// The factors with which a user gets through.
type Way<'a> = BTreeSet<&'a str>;

fn of_steps(old: &Value, new: &Value) -> Option<String> {
    let (before, after) = (ways(old), ways(new));
    let shortened = |way: &Way| {
        let is_known = before.iter().any(|known| known.is_subset(way));
        let longer = before.iter().find(|known| !is_known && way.is_subset(known))?;
        Some(format!(
            "a user can get in without {}",
            Vec::from_iter(longer.difference(way).map(ToString::to_string)).join(" and ")
        ))
    };
    let (asked_before, asked_after) = (factors(old), factors(new));
    // To lose one of several alternatives only closes a way in.
    let is_alternative = |factor: &&&str| {
        before.len() > 1 && before.iter().any(|way| way.contains(**factor)) && !factor.contains("password")
    };
    let lost = asked_before.difference(&asked_after).find(|factor| !is_alternative(factor));
    after.iter().find_map(shortened).or(lost.map(|factor| format!("the login no longer asks for {factor}")))
}

/// Returns the steps that run, and whether they are required. Beside a required step, Keycloak ignores alternatives.
fn in_effect(executions: &Value) -> (Vec<&Value>, bool) {
    let with = |wanted: &[&str]| {
        Vec::from_iter(items(executions).iter().filter(|it| wanted.contains(&text(&it["requirement"]))))
    };
    let required = with(&["REQUIRED", "CONDITIONAL"]);
    if required.is_empty() { (with(&["ALTERNATIVE"]), false) } else { (required, true) }
}

fn factor_of(step: &Value) -> Option<&str> {
    let name = step["authenticator"].as_str().filter(|_| step["subFlow"].is_null());
    name.filter(|name| !NO_FACTORS.iter().any(|start| name.starts_with(start)))
}

/// Returns every factor that the flow can ask for.
fn factors(executions: &Value) -> Way<'_> {
    in_effect(executions)
        .0
        .into_iter()
        .flat_map(|step| factors(&step["executions"]).into_iter().chain(factor_of(step)))
        .collect()
}

/// Returns each set of factors that gets a user through. Conditional sub-flows may be skipped, so they are left out.
fn ways(executions: &Value) -> Vec<Way<'_>> {
    let (steps, are_required) = in_effect(executions);
    let of_steps =
        steps.into_iter().filter(|step| step["requirement"] != "CONDITIONAL").map(|step| match step["subFlow"] {
            Value::Null => vec![Way::from_iter(factor_of(step))],
            _ => ways(&step["executions"]),
        });
    if !are_required {
        return of_steps.flatten().take(MAX_WAYS).collect();
    }
    let combined = of_steps.filter(|ways| !ways.is_empty()).reduce(|so_far, next| {
        so_far.iter().flat_map(|way| next.iter().map(move |more| way | more)).take(MAX_WAYS).collect()
    });
    combined.unwrap_or_default()
}
