//! The changes that a reconcile would make, from the same comparison.

use std::collections::BTreeSet;

use crate::api::Key;
use crate::engine::client::rotation::{self, SecretStep};
use crate::engine::client::sharing::SHARED_WITH;
use crate::engine::model::address::Address;
use crate::engine::model::change::{Action, Change};
use crate::engine::model::inventory::Inventory;
use crate::engine::model::kind::Kind;
use crate::engine::model::live::Live;
use crate::engine::model::marks;
use crate::engine::model::problem::{Cause, Problem, list};
use crate::engine::model::request::{self, WriteContext};
use crate::engine::model::{Fields, MASK};
use crate::engine::reconcile::converge::screen;
use crate::engine::reconcile::declaration::Declaration;
use crate::engine::reconcile::neighbours::{assessor, introduce};
use crate::engine::safety::ownership::Claim;
use crate::engine::safety::references::ServerInfo;
use crate::engine::safety::weakening;
use crate::engine::sync::diff::Diff;

#[derive(Default)]
pub struct DryRun {
    pub changes: Vec<Change>,
    pub reported: Vec<String>,
    pub problems: Vec<Problem>,
    pub warnings: Vec<String>,
}

/// For each declaration, the changes that come first, and the comparison that follows them. `live` is left as it is
/// after those changes. The realm's declaration, if there is one, must be the first.
pub fn compare(
    live: &mut Live,
    realm: &Claim,
    declarations: &mut [Declaration],
    claims: impl Fn(&Key, &Address) -> bool,
    now: i64,
) -> Vec<(Vec<Change>, Diff)> {
    for declaration in &*declarations {
        live.objects.extend(live.unfold(&declaration.claim.root));
    }
    introduce(declarations.iter_mut().collect(), live, &claims);
    let mut assess = assessor(realm, claims, now);
    let mut compare = |declaration: &mut Declaration, live: &mut Live| {
        let mut first = Vec::new();
        loop {
            let mut diff = match assess(declaration, live) {
                Ok(diff) => diff,
                Err(problem) => return (first, Diff { problems: vec![problem], ..Diff::default() }),
            };
            let Some(change) = take_first(&declaration.claim, &mut diff, live) else {
                match declaration.secret_step(live, now, MASK.to_owned()) {
                    Some(SecretStep::Stage(_))
                        if let Err(problem) = declaration.may_change_realm(&rotation::policy(live)) =>
                    {
                        diff.problems.push(rotation::unavailable(problem));
                    }
                    Some(SecretStep::Write(change) | SecretStep::Stage(change)) => diff.writes.push(change),
                    Some(SecretStep::Publish(_)) | None => {}
                }
                first.extend(declaration.key_steps(live, now));
                match declaration.realm_changes(live).and_then(|it| declaration.may_change_realm(&it).map(|()| it)) {
                    Ok(changes) => first.extend(changes),
                    Err(problem) => diff.problems.push(problem),
                }
                return (first, diff);
            };
            assume(&change, &declaration.claim, live);
            first.push(change);
        }
    };
    // Each client is compared with its own present state, and with the planned state of the other clients.
    let mut outlines: Vec<_> = declarations.iter().map(|declaration| shared_outline(declaration, live)).collect();
    outlines.iter_mut().for_each(|outline| swap(outline, live));
    let compared = declarations.iter_mut().zip(&mut outlines).map(|(declaration, outline)| {
        swap(outline, live);
        let compared = compare(declaration, live);
        swap(outline, live);
        compared
    });
    let compared = compared.collect();
    outlines.iter_mut().rev().for_each(|outline| swap(outline, live));
    compared
}

/// What others see of a client: whose it is, what it shares, and its new scopes and groups. `None` is for absent.
type Outline = Vec<(Address, Option<Fields>)>;

fn shared_outline(Declaration { claim, desired, .. }: &Declaration, live: &Live) -> Outline {
    if !claim.root.is_of_client() || (live.has(&claim.root) && !claim.owns(live)) {
        return Outline::new();
    }
    let (mut fields, owner) = (live.get(&claim.root).cloned().unwrap_or_default(), claim.owner_edit());
    fields
        .extend([(owner.field, owner.new), (SHARED_WITH.to_owned(), desired.plain(&claim.root, SHARED_WITH).clone())]);
    let is_new = |it: &&Address| it.can_belong_to_client() && it.parent() == Address::REALM && !live.has(it);
    let new = desired.objects.keys().filter(is_new).map(|it| (it.clone(), Some(desired.plain_fields(it))));
    new.chain([(claim.root.clone(), Some(fields))]).collect()
}

fn swap(outline: &mut Outline, live: &mut Live) {
    for (address, fields) in outline {
        *fields = match fields.take() {
            Some(fields) => live.objects.insert(address.clone(), fields),
            None => live.objects.remove(address),
        };
    }
}

/// The links of every resource of the realm, also of those that are not among `declarations`.
fn declared_links(live: &Live, declarations: &[Declaration]) -> Vec<(Key, Address)> {
    let mut links = Vec::new();
    for Declaration { claim, desired, .. } in declarations {
        links.extend(desired.objects.keys().map(|address| (claim.key.clone(), address.clone())));
    }
    let given: BTreeSet<_> = declarations.iter().map(|declaration| &declaration.claim.root).collect();
    for root in
        live.children(&Address::REALM, Kind::Client).chain([&Address::REALM]).filter(|root| !given.contains(root))
    {
        let Some(owner) = marks::owner(live, root) else { continue };
        links.extend(marks::inventory_of(live, root).0.into_keys().map(|address| (owner.clone(), address)));
    }
    links.retain(|(_, address)| address.kind().is_link());
    links
}

/// Takes out a change that the rest of the comparison depends on: a new realm, an adoption or a rename.
fn take_first(claim: &Claim, diff: &mut Diff, live: &Live) -> Option<Change> {
    if live.has(&claim.root) && !claim.owns(live) && !claim.is_guest {
        return Some(Change::new(Action::Update, &claim.root, vec![claim.owner_edit()]));
    }
    let is_first = |write: &mut Change| {
        (write.action == Action::Rename && !live.has(&write.address))
            || (write.address == Address::REALM && write.action == Action::Create)
    };
    diff.writes.extract_if(.., is_first).next()
}

fn assume(change: &Change, claim: &Claim, live: &mut Live) {
    if let Some(from) = &change.from {
        return live.rename(from, &change.address);
    }
    let edits = change.edits.iter().cloned().chain(claim.attributes(live, &Inventory::default()));
    if change.action == Action::Create {
        live.objects = live.fresh().clone();
    }
    live.objects.entry(claim.root.clone()).or_default().extend(edits.map(|edit| (edit.field, edit.new)));
}

/// The realm as the changes of all resources leave it.
struct Afterwards {
    once_created: Live,
    /// The realm with the new values too.
    once_written: Live,
    /// The same, with the fields of removed objects cleared.
    once_removed: Live,
}

impl Afterwards {
    fn new(live: &Live, declarations: &[Declaration], compared: &[(Vec<Change>, Diff)]) -> Self {
        let (mut existing, mut objects) = (live.objects.clone(), live.objects.clone());
        for write in compared.iter().flat_map(|(_, diff)| &diff.writes) {
            existing.entry(write.address.clone()).or_default();
            let fields = objects.entry(write.address.clone()).or_default();
            fields.extend(write.edits.iter().map(|edit| (edit.field.clone(), edit.new.clone())));
        }
        let with = |objects| {
            let mut afterwards = Live::new(&live.realm, serde_json::Value::Null);
            afterwards.objects = objects;
            afterwards
        };
        let once_written = with(objects.clone());

        for (declaration, (_, diff)) in declarations.iter().zip(compared) {
            let goes = |it: &&Change| {
                it.action == Action::Remove
                    && (it.destroys.is_empty() || declaration.removals.confirms(&it.address.label()))
            };
            for address in diff.removals.iter().filter(goes).flat_map(|removal| live.within(&removal.address)) {
                objects.entry(address.clone()).or_default().retain(|field, _| field == "id");
            }
        }
        Self { once_created: with(existing), once_written, once_removed: with(objects) }
    }
}

/// What the operator would refuse when it comes to write `change`.
fn refusal(
    Declaration { desired, inventory, .. }: &Declaration,
    change: &Change,
    live: &Live,
    once_removed: &Live,
) -> Option<Problem> {
    let live = if change.action == Action::Remove { once_removed } else { live };
    let problem = request::script(WriteContext { live, desired, inventory }, change).err()?;
    // Ignore a problem that an earlier change may solve, by creating an object or turning on a setting.
    let settings = desired.objects.get(&Address::REALM).into_iter().flat_map(|fields| fields.keys());
    let mut turned_on = settings.filter(|field| desired.plain(&Address::REALM, field) == true);
    let is_final = problem.cause != Cause::MissingReference
        && !turned_on.any(|it| problem.message.contains(&format!("settings.{it} ")));
    is_final.then(|| problem.at(change.place()))
}

/// Turns the result of `compare` into plans. Its removals must already have `destroys` filled in.
pub fn conclude(
    live: &Live,
    declarations: &[Declaration],
    compared: Vec<(Vec<Change>, Diff)>,
    server: &ServerInfo,
) -> Vec<DryRun> {
    let afterwards = Afterwards::new(live, declarations, &compared);
    let links = declared_links(live, declarations);
    let conclude = |(declaration, (mut changes, mut diff)): (&Declaration, (Vec<Change>, Diff))| {
        let reported = screen(declaration, &mut diff, &afterwards.once_created, server);
        let Diff { mut writes, removals, mut problems, lost, .. } = diff;
        writes.retain(|write| {
            let missing = write
                .address
                .target()
                .filter(|target| !afterwards.once_created.has(target) && !live.is_built_in(target));
            missing.map(|target| problems.push(Problem::missing(&target).at(&write.address))).is_none()
        });
        let schedule = declaration.judge(live, &afterwards.once_removed).schedule(writes, removals);
        let all = [&changes, &schedule.writes, &schedule.replacements, &schedule.afterwards, &schedule.removals];
        problems.extend(
            all.into_iter().flatten().filter_map(|change| refusal(declaration, change, live, &afterwards.once_removed)),
        );
        let is_clear = problems.is_empty();
        schedule.report(&mut problems);
        problems.extend(lost);
        for removal in schedule
            .removals
            .iter()
            .filter(|removal| is_clear && removal.action == Action::Remove && removal.address.kind().is_linked_to())
        {
            let needs_it = |(_, link): &&(Key, Address)| link.target().is_some_and(|it| it.is_within(&removal.address));
            let users = BTreeSet::from_iter(links.iter().filter(needs_it).map(|(owner, _)| owner.to_string()));
            let why = format!("it is dropped, and {} would still name it.", list(&Vec::from_iter(users.clone()), ", "));
            problems
                .extend((!users.is_empty()).then(|| Problem::new(Cause::MissingReference, why).at(&removal.address)));
        }
        let last = [schedule.replacements, schedule.afterwards, schedule.removals].into_iter().filter(|_| is_clear);
        changes.extend(schedule.writes.into_iter().chain(last.flatten()));
        let mut warnings = declaration.all_warnings(live);
        warnings.extend(changes.iter().flat_map(|change| weakening::of_change(&afterwards.once_written, change)));
        warnings.extend(declaration.keys.loss(live).map(|loss| format!("Data will be lost. {loss}.")));
        let destructive = changes.iter().filter(|change| !change.destroys.is_empty());
        warnings.extend(destructive.map(|removal| format!("Data will be lost. {}.", removal.loss())));
        DryRun { changes, reported, problems, warnings }
    };
    declarations.iter().zip(compared).map(conclude).collect()
}
