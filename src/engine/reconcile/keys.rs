//! Rotates the keys that a realm signs with.
//!
//! A key's stage and the time of it are in its provider's name, and each step is one write, so a rotation goes on from any
//! point. A new key is first only published. Then it signs too, then the old one only verifies, and at last that goes.

use std::collections::BTreeMap;
use std::time::Duration;

use serde_json::{Value, json};

use crate::api::digest::digest;
use crate::api::realm::KeyRotation;
use crate::engine::client::rotation::{PERIODS, is_revocation};
use crate::engine::model::address::Address;
use crate::engine::model::change::{Action, Change, Edit};
use crate::engine::model::desired::Desired;
use crate::engine::model::json::text;
use crate::engine::model::kind::Kind;
use crate::engine::model::live::Live;
use crate::engine::model::marks::OWN_NAMES;
use crate::engine::model::problem::Problem;

/// On the realm: a digest of the last request that every algorithm has got its new key for.
const REQUEST: &str = "attributes.k8s.bnerd.com/rotate";
const USUAL_TIME_TO_FETCH: Duration = Duration::from_hours(2);
/// The providers whose keys are published, each with its default algorithm.
const PUBLISHED: [(&str, &str); 3] =
    [("rsa-generated", "RS256"), ("ecdsa-generated", "P-256"), ("eddsa-generated", "Ed25519")];
/// The HMAC key signs cookies and tokens, some of which never expire. So only a revocation replaces it.
const INTERNAL: (&str, &str) = ("hmac-generated", "HS512");
/// What a new key takes over from the old one.
const SHAPE: [&str; 7] = [
    "config.algorithm",
    "config.priority",
    "config.keySize",
    "config.secretSize",
    "config.ecdsaEllipticCurveKey",
    "config.eddsaEllipticCurveKey",
    "config.ecGenerateCertificate",
];
/// The realm's lifespans that an old key must outlast. Sessions count, since a logout verifies the ID token.
const LIFESPANS: [&str; 4] = [
    "accessTokenLifespan",
    "accessTokenLifespanForImplicitFlow",
    "ssoSessionMaxLifespan",
    "ssoSessionMaxLifespanRememberMe",
];
const CLIENT_LIFESPAN: &str = "attributes.access.token.lifespan";

#[derive(Default)]
pub struct RealmKeys {
    pub rotation: Option<KeyRotation>,
    /// The value of the annotation that asks for a rotation.
    pub request: Option<String>,
}

#[derive(Clone, Copy, PartialEq, strum::Display, strum::EnumString)]
#[strum(serialize_all = "lowercase")]
enum Stage {
    /// Published, and to sign from the time in its name.
    From,
    /// The key has signed since the time in its name.
    Since,
    /// The key only verifies, until the time in its name.
    Until,
}

struct Key<'a> {
    address: &'a Address,
    /// `None` for a key that the operator has not touched.
    stage: Option<(Stage, i64)>,
    /// A digest of the request that it was made for, or nothing.
    request: &'a str,
    is_active: bool,
}

/// The keys of one algorithm.
struct Keys<'a> {
    live: &'a Live,
    algorithm: String,
    all: Vec<Key<'a>>,
}

pub fn check(KeyRotation { period, publish_ahead, .. }: &KeyRotation) -> Result<(), Problem> {
    let Some(period) = period else { return Ok(()) };
    if !PERIODS.contains(&period.0) {
        return Err(Problem::invalid("spec.keyRotation.period must be from 10s to 3650d."));
    }
    if publish_ahead.is_some_and(|ahead| ahead.0 >= period.0) {
        return Err(Problem::invalid("spec.keyRotation.publishAhead must be shorter than the period."));
    }
    Ok(())
}

impl RealmKeys {
    pub fn is_used(&self) -> bool {
        self.period().is_some() || self.request.is_some()
    }

    fn period(&self) -> Option<Duration> {
        Some(self.rotation?.period?.0)
    }

    fn new_request(&self, live: &Live) -> Option<&str> {
        self.request.as_deref().filter(|request| live.text(&Address::REALM, REQUEST) != Some(&short(request)))
    }

    /// The request, once every algorithm has a key for it.
    pub fn fulfilled_request(&self, live: &Live) -> Option<&str> {
        self.request.as_deref().filter(|_| self.new_request(live).is_none())
    }

    /// What a revocation that is still to be carried out destroys.
    pub fn loss(&self, live: &Live) -> Option<&'static str> {
        let loss = "The signing keys are revoked: everyone is logged out, offline tokens end, and SAML applications need the new certificate";
        self.new_request(live).filter(|request| is_revocation(request)).map(|_| loss)
    }

    /// The next write for each algorithm.
    pub fn steps(&self, desired: &Desired, live: &Live, now: i64) -> Vec<Change> {
        let request = self.new_request(live);
        let all = by_algorithm(desired, live);
        let mut steps = Vec::from_iter(all.iter().filter_map(|keys| match request {
            Some(request) if is_revocation(request) => keys.revoke(&short(request), now),
            _ => self.rotate(keys, request.map(short), now),
        }));
        // A routine request stays open for a key that SAML applications pin, until `includeSaml` allows it.
        let waits = |request: &str| !is_revocation(request) && all.iter().any(|keys| self.pinned_by(keys).is_some());
        if let Some(request) = request.filter(|request| steps.is_empty() && !waits(request)) {
            steps.push(Change::new(Action::Update, &Address::REALM, vec![Edit::set(REQUEST, short(request))]));
        }
        steps.into_iter().map(Change::undeclared).collect()
    }

    fn rotate(&self, keys: &Keys, request: Option<String>, now: i64) -> Option<Change> {
        if let Some(expired) = keys.at(Stage::Until).find(|(_, until)| *until <= now) {
            return Some(Change::remove(expired.0.address));
        }
        let newest = keys.at(Stage::Since).max_by_key(|(_, since)| *since);
        let replaced =
            keys.all.iter().find(|key| key.is_active && newest.is_some_and(|(own, _)| own.address != key.address));
        if let Some(old) = replaced.filter(|old| old.stage.is_some() || (self.is_used() && self.may_rotate(keys))) {
            return Some(keys.moved(old, Stage::Until, now + self.overlap(keys.live)));
        }
        let signing = keys.all.iter().find(|key| key.is_active).filter(|_| self.may_rotate(keys))?;
        if let Some((next, from)) = keys.at(Stage::From).next() {
            // Later than the old key, even within one second.
            let since = newest.map_or(now, |(_, since)| now.max(since + 1));
            return (from <= now).then(|| keys.moved(next, Stage::Since, since));
        }
        let is_asked_for = request.as_ref().is_some_and(|request| keys.all.iter().all(|key| key.request != request));
        if newest.is_none() && (is_asked_for || self.period().is_some()) {
            // Mark a key from before the rotation, so that its period begins now.
            return Some(keys.moved(signing, Stage::Since, now));
        }
        let is_due = is_asked_for || self.next_rotation_of(keys).is_some_and(|due| due <= now);
        is_due.then(|| keys.added(signing, Stage::From, now + self.time_to_fetch(), &request.unwrap_or_default()))
    }

    fn may_rotate(&self, keys: &Keys) -> bool {
        !keys.algorithm.starts_with("HS") && self.pinned_by(keys).is_none()
    }

    /// Returns a SAML client or provider that may pin the RS256 certificate, or the realm if its clients were not read.
    fn pinned_by(&self, Keys { live, algorithm, .. }: &Keys) -> Option<Address> {
        if algorithm != "RS256" || self.rotation.is_some_and(|rotation| rotation.include_saml == Some(true)) {
            return None;
        }
        let is_saml = |provider: &&Address| live.value(provider, "providerId") == "saml";
        let providers = live.children(&Address::REALM, Kind::IdentityProvider).filter(is_saml);
        let unread = live.children(&Address::REALM, Kind::Client).next().is_none().then_some(Address::REALM);
        live.saml_clients().iter().chain(providers).next().cloned().or(unread)
    }

    fn time_to_fetch(&self) -> i64 {
        let usual = self.period().map_or(USUAL_TIME_TO_FETCH, |period| USUAL_TIME_TO_FETCH.min(period / 2));
        seconds(self.rotation.and_then(|it| it.publish_ahead).map_or(usual, |span| span.0))
    }

    fn overlap(&self, live: &Live) -> i64 {
        let of_realm = LIFESPANS.iter().filter_map(|field| live.value(&Address::REALM, field).as_i64());
        let clients = live.children(&Address::REALM, Kind::Client);
        let longest = of_realm.chain(clients.filter_map(|it| live.text(it, CLIENT_LIFESPAN)?.parse().ok())).max();
        self.rotation.and_then(|it| it.overlap).map_or(longest.unwrap_or_default(), |span| seconds(span.0))
    }

    /// When the next key is published.
    fn next_rotation_of(&self, keys: &Keys) -> Option<i64> {
        let since =
            keys.at(Stage::Since).map(|(_, since)| since).max().filter(|_| !keys.algorithm.starts_with("HS"))?;
        Some(since + (seconds(self.period()?) - self.time_to_fetch()).max(1))
    }

    /// When another key is to sign.
    pub fn next_rotation(&self, desired: &Desired, live: &Live) -> Option<i64> {
        let of = |keys: &Keys| {
            let published = keys.at(Stage::From).map(|(_, from)| from).next();
            published.or(self.next_rotation_of(keys).map(|time| time + self.time_to_fetch()))
        };
        by_algorithm(desired, live).iter().filter_map(of).min()
    }

    /// When a step comes due by the clock alone.
    pub fn wake_at(&self, desired: &Desired, live: &Live) -> Option<i64> {
        let of = |keys: &Keys| {
            let published = keys.at(Stage::From).map(|(_, from)| from).next();
            let next = published.or(self.next_rotation_of(keys)).filter(|_| self.may_rotate(keys));
            keys.at(Stage::Until).map(|(_, until)| until).chain(next).min()
        };
        by_algorithm(desired, live).iter().filter_map(of).min()
    }

    pub fn warnings(&self, desired: &Desired, live: &Live) -> Vec<String> {
        if !self.is_used() {
            return Vec::new();
        }
        let all = by_algorithm(desired, live);
        let is_routine = self.period().is_some() || self.request.as_deref().is_some_and(|it| !is_revocation(it));
        let pinned = all.iter().find_map(|keys| self.pinned_by(keys)).filter(|_| is_routine).map(|user| {
            format!(
                "The RS256 key is not rotated, since SAML applications pin its certificate, such as that of the {user}. Once \
                 they all read the realm's metadata, set spec.keyRotation.includeSaml: true."
            )
        });
        let is_left = |it: &&Address| {
            is_for_signing(live, it) && all.iter().flat_map(|keys| &keys.all).all(|key| key.address != *it)
        };
        let left = live.children(&Address::REALM, Kind::KeyProvider).filter(is_left);
        let left = left.map(|it| format!("The {it} is declared or imported, so it is neither rotated nor revoked."));
        let lifespan = live.value(&Address::REALM, LIFESPANS[0]).as_i64().filter(|it| self.overlap(live) < *it);
        let too_short = lifespan.map(|lifespan| {
            format!("spec.keyRotation.overlap is shorter than the {lifespan}s of an access token, so a rotation ends some early.")
        });
        pinned.into_iter().chain(left).chain(too_short).collect()
    }
}

impl<'a> Keys<'a> {
    fn at(&self, wanted: Stage) -> impl Iterator<Item = (&Key<'a>, i64)> {
        self.all
            .iter()
            .filter_map(move |key| key.stage.filter(|(stage, _)| *stage == wanted).map(|(_, time)| (key, time)))
    }

    /// Returns the next step of a revocation. The new key is added first, or Keycloak would generate one itself.
    fn revoke(&self, request: &str, now: i64) -> Option<Change> {
        match self.all.iter().any(|key| key.request == request) {
            true => self.all.iter().find(|key| key.request != request).map(|old| Change::remove(old.address)),
            false => Some(self.added(
                self.all.iter().find(|key| key.is_active).or(self.all.first())?,
                Stage::Since,
                now,
                request,
            )),
        }
    }

    fn address(&self, stage: Stage, time: i64, request: &str) -> Address {
        let name = format!("{OWN_NAMES}{} {stage} {time} {request}", self.algorithm);
        Address::top(Kind::KeyProvider, name.trim_end())
    }

    fn added(&self, like: &Key, stage: Stage, time: i64, request: &str) -> Change {
        let fields = ["providerId"]
            .into_iter()
            .chain(SHAPE)
            .map(|field| Edit::set(field, self.live.value(like.address, field).clone()));
        let edits = fields.filter(|edit| !edit.new.is_null()).chain([activity(stage)]).collect();
        Change::new(Action::Create, &self.address(stage, time, request), edits)
    }

    fn moved(&self, key: &Key, stage: Stage, mut time: i64) -> Change {
        // Two keys can be retired within one second.
        while self.live.has(&self.address(stage, time, key.request)) {
            time += 1;
        }
        let to = self.address(stage, time, key.request);
        Change { from: Some(key.address.clone()), ..Change::new(Action::Rename, &to, vec![activity(stage)]) }
    }
}

/// What one of `steps` does, for people.
pub fn describe(step: &Change) -> String {
    let words = words_in_name(&step.address);
    let name = if words.is_empty() { step.address.name() } else { words[0] };
    let time = |seconds| jiff::Timestamp::from_second(seconds).unwrap_or_default();
    match (step.action, stage_in(&words)) {
        (Action::Remove, _) => format!("an old key ({name}) is withdrawn"),
        (Action::Create, Some((Stage::Since, _))) => format!("a new key ({name}) signs at once, for a revocation"),
        (_, Some((Stage::From, from))) => format!("a new key ({name}) is published, and signs from {}", time(from)),
        (_, Some((Stage::Since, _))) => format!("the newest key ({name}) signs"),
        (_, Some((Stage::Until, until))) => format!("an old key ({name}) only verifies, until {}", time(until)),
        (_, None) => "the request is noted".to_owned(),
    }
}

/// The algorithm, the stage, its time and the request, if the operator has named the provider.
fn words_in_name(provider: &Address) -> Vec<&str> {
    provider.name().strip_prefix(OWN_NAMES).unwrap_or_default().split_terminator(' ').collect()
}

fn stage_in(words: &[&str]) -> Option<(Stage, i64)> {
    Some((words.get(1)?.parse().ok()?, words.get(2)?.parse().ok()?))
}

fn activity(stage: Stage) -> Edit {
    Edit::set("config.active", json!([(stage == Stage::Since).to_string()]))
}

fn is_for_signing(live: &Live, provider: &Address) -> bool {
    let id = text(live.value(provider, "providerId"));
    let is_for_encryption = ["enc", "aes", "ecdh"].iter().any(|it| id.contains(it))
        || live.value(provider, "config.keyUse")[0].as_str().is_some_and(|it| it.eq_ignore_ascii_case("enc"));
    !is_for_encryption && live.value(provider, "config.enabled")[0] != "false"
}

/// The generated signing keys that the spec does not declare, those with a higher priority first.
fn by_algorithm<'a>(desired: &Desired, live: &'a Live) -> Vec<Keys<'a>> {
    let mut all = BTreeMap::<String, Vec<Key>>::new();
    let mut providers = Vec::from_iter(live.children(&Address::REALM, Kind::KeyProvider));
    providers.sort_by_key(|it| {
        std::cmp::Reverse(text(&live.value(it, "config.priority")[0]).parse::<i64>().unwrap_or_default())
    });
    for address in providers.into_iter().filter(|it| !desired.has(it) && is_for_signing(live, it)) {
        let Some((_, usual)) =
            PUBLISHED.into_iter().chain([INTERNAL]).find(|(id, _)| live.value(address, "providerId") == id)
        else {
            continue;
        };
        let named = ["config.algorithm", "config.ecdsaEllipticCurveKey", "config.eddsaEllipticCurveKey"];
        let algorithm =
            named.iter().map(|field| &live.value(address, field)[0]).find_map(Value::as_str).unwrap_or(usual);
        let words = words_in_name(address);
        let is_active = live.value(address, "config.active")[0] != "false";
        all.entry(algorithm.to_owned()).or_default().push(Key {
            address,
            stage: stage_in(&words),
            request: words.get(3).unwrap_or(&""),
            is_active,
        });
    }
    all.into_iter().map(|(algorithm, all)| Keys { live, algorithm, all }).collect()
}

fn short(request: &str) -> String {
    format!("{:.12}", digest(&request))
}

fn seconds(duration: Duration) -> i64 {
    duration.as_secs().try_into().unwrap_or(i64::from(u32::MAX))
}
