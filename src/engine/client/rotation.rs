//! Keeps a client's secret the same in Keycloak and in its Secret, and rotates it.
//!
//! Each decision is one write, taken from what the two hold now, so a rotation goes on from any point. With an
//! overlap, Keycloak first takes the next secret as a second one, then the Secret gets it, and only then do the
//! two change places and the overlap begins. So what the Secret holds works, however long the operator is away.

use std::time::Duration;

use serde_json::{Value, json};

use crate::api::client::Rotation;
use crate::api::digest::digest;
use crate::engine::kinds::client::REGISTRATION_TOKEN;
use crate::engine::model::address::Address;
use crate::engine::model::change::{Action, Change, Edit};
use crate::engine::model::compare::same;
use crate::engine::model::desired::Desired;
use crate::engine::model::kind::Kind;
use crate::engine::model::live::Live;
use crate::engine::model::problem::{Cause, Problem};

/// The name of the realm's client profile and policy, without which Keycloak drops a second secret.
const ROTATION_POLICY: &str = "k8s.bnerd.com-secret-rotation";
const ROTATING: &str = "attributes.k8s.bnerd.com/rotating";
const ROTATED_AT: &str = "attributes.k8s.bnerd.com/rotated-at";
/// A digest of the last request, and of each of the last secrets that requests have replaced.
const REQUEST: &str = "attributes.k8s.bnerd.com/rotate";
const REPLACED_SECRETS_KEPT: usize = 12;
const SECOND: &str = "attributes.client.secret.rotated";
const SECOND_SINCE: &str = "attributes.client.secret.rotated.creation.time";
const SECOND_UNTIL: &str = "attributes.client.secret.rotated.expiration.time";
const EXPIRES: &str = "attributes.client.secret.expiration.time";
/// The expiry that marks a second secret as the next secret. Keycloak 26.5 counts seconds in 32 bits.
const NEVER: i64 = i32::MAX as i64;
/// For a rotation on request, where the spec has no `secretRotation`.
const USUAL_OVERLAP: Duration = Duration::from_hours(1);
pub const PERIODS: std::ops::RangeInclusive<Duration> = Duration::from_secs(10)..=Duration::from_hours(3650 * 24);

#[derive(Default)]
pub struct ClientSecret {
    /// What the operator put in the Secret, if it is there and nobody has edited it.
    pub published: Option<String>,
    /// The issuer in a Secret that this resource has yet to write. The Secret may be left from another realm's client.
    pub published_for: Option<String>,
    pub rotation: Option<Rotation>,
    /// The value of the annotation that asks for a rotation.
    pub request: Option<String>,
}

pub enum SecretStep {
    /// Write this client secret to the Secret.
    Publish(String),
    Write(Change),
    /// A write that only works with the rotation policy in the realm.
    Stage(Change),
}

pub fn check(rotation: &Rotation) -> Result<(), Problem> {
    if !PERIODS.contains(&rotation.period.0) {
        Err(Problem::invalid("spec.secretRotation.period must be from 10s to 3650d."))
    } else if rotation.overlap.0 > rotation.period.0 {
        Err(Problem::invalid("spec.secretRotation.overlap is longer than period. Only two secrets can work at once."))
    } else {
        Ok(())
    }
}

/// Whether the client logs in with a secret, as it is desired or else as it is.
pub fn has_secret(desired: &Desired, live: &Live) -> bool {
    let value = |field| match desired.plain(&desired.root, field) {
        Value::Null => live.value(&desired.root, field),
        value => value,
    };
    let by_secret = value("clientAuthenticatorType").as_str().is_none_or(|way| way.starts_with("client-secret"));
    by_secret && value("publicClient") != true && value("bearerOnly") != true && value("protocol") != "saml"
}

impl ClientSecret {
    /// Returns the extra edits for creating the client. Without a secret from the Secret, Keycloak generates one.
    pub fn first_edits(&self, now: i64) -> Vec<Edit> {
        let secret = self.published.iter().map(|published| secret("secret", published));
        // A secret that Keycloak has yet to make needs no rotation.
        let request = self.request.iter().filter(|_| self.published.is_none()).map(|request| note(request, &[], ""));
        secret.chain(self.rotation.map(|_| Edit::set(ROTATED_AT, now.to_string()))).chain(request).collect()
    }

    pub fn forget_unless_for(&mut self, issuer: &str) {
        if self.published_for.take().is_some_and(|own| own != issuer) {
            self.published = None;
        }
    }

    fn new_request(&self, client: &Address, live: &Live) -> Option<&str> {
        let noted = live.text(client, REQUEST).unwrap_or_default();
        self.request.as_deref().filter(|request| !noted.starts_with(&digest(request)))
    }

    /// The request, once Keycloak and the Secret both hold the secret that it has brought.
    pub fn fulfilled_request(&self, client: &Address, live: &Live) -> Option<&str> {
        self.published.as_deref().filter(|published| !is_replaced(published, client, live))?;
        let is_done = self.new_request(client, live).is_none() && seconds(live, client, SECOND_UNTIL) != Some(NEVER);
        self.request.as_deref().filter(|_| is_done)
    }

    /// The write that ends a leaked secret, if that has been asked for and not yet done.
    pub fn revocation(&self, client: &Address, live: &Live, now: i64, fresh: &str) -> Option<Change> {
        let request = self.new_request(client, live).filter(|request| is_revocation(request))?;
        live.text(client, "secret").map(|_| self.cut_over(client, live, request, now, fresh))
    }

    /// Keycloak goes first, so that the old secret ends even if the Secret cannot be written.
    fn cut_over(&self, client: &Address, live: &Live, request: &str, now: i64, fresh: &str) -> Change {
        let replaced = [self.published.as_deref(), live.text(client, "secret"), live.text(client, SECOND)];
        let noted = note(request, &replaced, live.text(client, REQUEST).unwrap_or_default());
        let mut edits = vec![secret("secret", fresh), Edit::set(ROTATED_AT, now.to_string()), noted];
        edits.extend([ROTATING, SECOND, SECOND_SINCE, SECOND_UNTIL].map(|field| Edit::set(field, "")));
        edits.extend(is_revocation(request).then(|| Edit::set(REGISTRATION_TOKEN, "")));
        Change::new(Action::Update, client, edits)
    }

    /// Returns the next step for the client's secret. `fresh` is a secret that has never been used.
    pub fn step(&self, client: &Address, live: &Live, now: i64, fresh: String) -> SecretStep {
        let update = |edits| Change::new(Action::Update, client, edits);
        let Some(current) = live.text(client, "secret") else {
            return SecretStep::Write(update(vec![secret("secret", self.published.as_ref().unwrap_or(&fresh))]));
        };
        let overlap = whole(self.rotation.map_or(USUAL_OVERLAP, |rotation| rotation.overlap.0));
        let (request, rotated_now) = (self.new_request(client, live), Edit::set(ROTATED_AT, now.to_string()));
        let noted = live.text(client, REQUEST).unwrap_or_default();
        if let Some(request) = request.filter(|request| is_revocation(request) || overlap == 0) {
            return SecretStep::Write(self.cut_over(client, live, request, now, &fresh));
        }
        let Some(published) = self.published.as_deref() else { return SecretStep::Publish(current.to_owned()) };
        let until = seconds(live, client, SECOND_UNTIL);
        let next = live.text(client, SECOND).filter(|_| until == Some(NEVER));
        let is_due = self.next_rotation(client, live).is_some_and(|time| time <= now);
        let stage = |note: Option<Edit>| {
            SecretStep::Stage(update(second(&fresh, now, NEVER).into_iter().chain(note).collect()))
        };

        if next == Some(published) && published != current {
            let edits = [secret("secret", published), rotated_now].into_iter().chain(second(
                current,
                now,
                (now + overlap).min(NEVER - 1),
            ));
            SecretStep::Write(update(edits.collect()))
        } else if let Some(request) = request {
            stage(Some(note(request, &[Some(published)], noted)))
        } else if is_replaced(published, client, live) {
            next.or((published != current).then_some(current))
                .map_or_else(|| stage(None), |it| SecretStep::Publish(it.to_owned()))
        } else if published != current {
            let edits = [secret("secret", published)].into_iter().chain(is_due.then_some(rotated_now));
            SecretStep::Write(Change { drift: !is_due, ..update(edits.collect()) })
        } else if let Some(next) = next.filter(|_| is_due) {
            SecretStep::Publish(next.to_owned())
        } else if live.text(client, ROTATING).is_some() && until.is_some_and(|until| until == NEVER || until < now) {
            SecretStep::Write(update(vec![Edit::set(ROTATING, "")]))
        } else if self.rotation.is_some() && rotated_at(client, live).is_none() {
            SecretStep::Write(update(vec![rotated_now]))
        } else if is_due && overlap == 0 {
            SecretStep::Publish(fresh)
        } else if is_due && until.is_none_or(|until| until < now) {
            stage(None)
        } else {
            SecretStep::Publish(published.to_owned())
        }
    }

    pub fn next_rotation(&self, client: &Address, live: &Live) -> Option<i64> {
        Some(rotated_at(client, live)?.saturating_add(whole(self.rotation?.period.0)))
    }

    /// When a step comes due by the clock alone.
    pub fn wake_at(&self, client: &Address, live: &Live) -> Option<i64> {
        seconds(live, client, SECOND_UNTIL)
            .filter(|until| *until != NEVER)
            .map(|until| until.saturating_add(1))
            .or(self.next_rotation(client, live))
    }
}

/// Whether this value of the rotation annotation asks for a revocation.
pub fn is_revocation(request: &str) -> bool {
    request.trim().to_lowercase().starts_with("revoke")
}

/// A warning, if a client policy that is not the operator's has given the secret an end.
pub fn expiry_by_another_policy(client: &Address, live: &Live) -> Option<String> {
    let end = seconds(live, client, EXPIRES).filter(|end| *end != 0)?;
    let end = jiff::Timestamp::from_second(end).ok()?;
    let is_ours = live.text(client, ROTATING).is_some();
    (!is_ours).then(|| format!(
"A client policy with the executor secret-rotation lets the secret expire at {end}, and the Secret then stops working. \
Take this client out of that policy, and use spec.secretRotation."
))
}

fn note(request: &str, replaced: &[Option<&str>], earlier_note: &str) -> Edit {
    let mut digests: Vec<_> = [request].iter().chain(replaced.iter().flatten()).map(digest).collect();
    digests.extend(earlier_note.split(' ').skip(1).map(str::to_owned));
    digests.dedup();
    digests.truncate(1 + REPLACED_SECRETS_KEPT);
    Edit::set(REQUEST, digests.join(" "))
}

/// Whether a request has replaced this secret. It must then never come back, not even from a restored Secret.
fn is_replaced(secret: &str, client: &Address, live: &Live) -> bool {
    live.text(client, REQUEST).is_some_and(|noted| noted.split(' ').skip(1).any(|it| it == digest(&secret)))
}

pub fn rotated_at(client: &Address, live: &Live) -> Option<i64> {
    seconds(live, client, ROTATED_AT)
}

/// Returns the writes that the realm's rotation policy needs. Its period is the longest: the operator keeps the time.
pub fn policy(live: &Live) -> Vec<Change> {
    let periods = json!({"expiration-period": whole(*PERIODS.end()), "rotated-expiration-period": 0, "remaining-rotation-period": 0});
    let marked = json!([{"key": "k8s.bnerd.com/rotating", "value": "true"}]).to_string();
    let profile = vec![Edit::set("executors", json!([{"executor": "secret-rotation", "configuration": periods}]))];
    let policy = vec![
        Edit::set("enabled", true),
        Edit::set("profiles", json!([ROTATION_POLICY])),
        Edit::set("conditions", json!([{"condition": "client-attributes", "configuration": {"attributes": marked}}])),
    ];
    let changes = [(Kind::ClientProfile, profile), (Kind::ClientPolicy, policy)]
        .map(|(kind, edits)| Change::new(Action::Update, &Address::top(kind, ROTATION_POLICY), edits));
    let differs = |change: &Change| {
        let kind = change.address.kind();
        change.edits.iter().any(|edit| !same(kind, &edit.field, &edit.new, live.value(&change.address, &edit.field)))
    };
    changes.into_iter().filter(differs).collect()
}

/// Explains a failed write of `policy`.
pub fn unavailable(problem: Problem) -> Problem {
    let why = format!(
        "The secret is not rotated: an overlap needs Keycloak's feature client-secret-rotation, and a client policy. \
         Enable those, set spec.secretRotation.overlap to 0s, or revoke the secret. {}",
        problem.message
    );
    if problem.cause == Cause::Refused { Problem::new(Cause::RotationUnavailable, why) } else { problem }
}

fn second(value: &str, since: i64, until: i64) -> [Edit; 4] {
    let times = [(SECOND_SINCE, since), (SECOND_UNTIL, until)].map(|(field, time)| Edit::set(field, time.to_string()));
    let [since, until] = times;
    [Edit::set(ROTATING, "true"), secret(SECOND, value), since, until]
}

fn secret(field: &str, value: &str) -> Edit {
    Edit { secret: true, ..Edit::set(field, value) }
}

fn seconds(live: &Live, client: &Address, field: &str) -> Option<i64> {
    live.text(client, field)?.parse().ok()
}

fn whole(duration: Duration) -> i64 {
    duration.as_secs().try_into().unwrap_or(NEVER)
}
