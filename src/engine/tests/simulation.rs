//! Whole reconciles, against a Keycloak that keeps whatever it is told unless a test makes it refuse.

use reqwest::Method;

use super::*;
use crate::engine::model::request;
use crate::engine::model::request::{Script, WriteContext};
use crate::engine::reconcile::converge::{Convergence, Findings, Refusal};
use crate::engine::reconcile::neighbours::introduce;
use crate::engine::safety::loss;
use crate::engine::safety::references::ServerInfo;

pub struct Simulation {
    pub live: Live,
    /// The changes of the last reconcile, without the writes of the inventory.
    pub log: Vec<String>,
    pub bodies: Vec<Value>,
    /// The changes that start with one of these are refused.
    pub refused: Vec<&'static str>,
    /// How many users each group, role or provider has.
    pub users: usize,
    /// The operator stops after this many writes.
    pub writes_left: usize,
    /// Whether the resource that a mark names still exists.
    pub is_claimed: bool,
    pub ids: std::ops::RangeFrom<usize>,
}

/// The resource shop/shop.
pub fn realm_declaration(spec: &str) -> Declaration {
    Declaration::realm(&Key::new("shop", "shop"), &yaml(&format!("{{{spec}}}")), Past::default()).unwrap()
}

/// Each request as `METHOD path`, with its body. `reply` answers reads.
pub fn requests(
    live: &Live,
    desired: &Desired,
    change: &Change,
    mut reply: impl FnMut(&str) -> Value,
) -> Result<Vec<(String, Value)>, Problem> {
    fn run(
        script: Script,
        reply: &mut impl FnMut(&str) -> Value,
        sent: &mut Vec<(String, Value)>,
    ) -> Result<(), Problem> {
        for request in script? {
            let path = request.path.to_string().replace("/admin/realms/shop/", "").replace("%20", " ");
            let answer = if request.method == Method::GET { reply(&path) } else { json!("new") };
            sent.extend(
                (request.method != Method::GET).then(|| (format!("{} {path}", request.method), request.body.into())),
            );
            request.then.map_or(Ok(()), |then| run(then(answer), reply, sent))?;
        }
        Ok(())
    }
    let (inventory, mut sent) = (&Inventory::default(), Vec::new());
    run(request::script(WriteContext { live, desired, inventory }, change), &mut reply, &mut sent).map(|()| sent)
}

impl Simulation {
    /// A realm of the resource shop/shop, with `more` in the format of an export.
    pub fn new(more: &str) -> Self {
        let mut live = shop(more);
        for (fields, id) in live.objects.values_mut().zip(1000..) {
            fields.entry("id".into()).or_insert(json!(id.to_string()));
        }
        live.objects
            .entry(Address::REALM)
            .or_default()
            .insert("attributes.k8s.bnerd.com/owner".into(), json!("shop/shop"));
        Self {
            live,
            log: Vec::new(),
            bodies: Vec::new(),
            refused: Vec::new(),
            users: 0,
            writes_left: usize::MAX,
            is_claimed: true,
            ids: 1..,
        }
    }

    /// Returns the problems, as one text.
    pub fn realm(&mut self, spec: &str) -> String {
        messages(&self.reconcile(realm_declaration(spec)))
    }

    pub fn reconcile(&mut self, declaration: Declaration) -> Findings {
        self.reconcile_beside(declaration, Vec::new())
    }

    /// The `others` are resources of the same realm, which write nothing here.
    pub fn reconcile_beside(&mut self, declaration: Declaration, mut others: Vec<Declaration>) -> Findings {
        let mut resource = Convergence::new(declaration);
        self.log.clear();
        let rounds = (0..20).take_while(|_| self.run_round(&mut resource, &mut others)).count();
        assert!(rounds < 20, "it does not settle: {:?}", self.log);
        resource.findings
    }

    fn run_round(&mut self, resource: &mut Convergence, others: &mut [Declaration]) -> bool {
        let mut live = Live::new("shop", Value::Null);
        live.objects = self.live.objects.clone();
        introduce(others.iter_mut().chain([&mut resource.declaration]).collect(), &live, &|_, _| self.is_claimed);
        let assessed = resource.declaration.assess(&live, |_| self.is_claimed, 0);
        let Ok(mut diff) = assessed.map_err(|problem| resource.block(problem)) else { return false };
        let exposures = loss::exposures(&diff, &resource.declaration.desired, &resource.declaration.inventory, &live);
        let users: Vec<_> = (0..self.users).map(|number| format!("user-{number}")).collect();
        for removal in &mut diff.removals {
            let exposure = exposures.get(&removal.address);
            removal.destroys.extend(
                exposure.iter().flat_map(|it| it.describe(it.questions().map(|_| Some(users.clone())).collect())),
            );
        }
        let (round, mut is_finished) = (&mut resource.start_round(diff, &live, &ServerInfo::default()), false);
        while !is_finished && self.writes_left > 0 {
            let change = resource.next_change(round, &live).or_else(|| {
                is_finished = true;
                resource.finish_round(round, &live)
            });
            let Some(attempt) = change.and_then(|change| resource.attempt(change, &live)) else { continue };
            let said = attempt.description.as_ref().map(|said| said.replace('"', ""));
            let result = self.write(&live, &resource.declaration.desired, &attempt.change, said);
            resource.record(attempt, result.map_err(|problem| Refusal { problem, is_race: false }), round);
        }
        resource.needs_another(round) && self.writes_left > 0
    }

    fn write(&mut self, live: &Live, desired: &Desired, change: &Change, said: Option<String>) -> Result<(), Problem> {
        let sent = requests(live, desired, change, |path| match path {
            "authentication/flows" => json!([{"alias": format!("{} ~next", change.address.name()), "id": "next"}]),
            _ => json!({}),
        })?;
        if said.as_ref().is_some_and(|said| self.refused.iter().any(|start| said.starts_with(start))) {
            return Err(Problem::new(Cause::Refused, "Keycloak refuses."));
        }
        self.bodies.extend(sent.into_iter().map(|(_, body)| body));
        self.log.extend(said);
        self.writes_left -= 1;
        [change].into_iter().chain(&change.parts).for_each(|change| self.store(change));
        Ok(())
    }

    pub fn store(&mut self, change: &Change) {
        let (objects, address) = (&mut self.live.objects, &change.address);
        match change.action {
            Action::Remove => objects.retain(|other, _| !other.needs(address)),
            Action::Rename => {
                *objects =
                    objects.iter().map(|(it, fields)| (it.moved(change.source(), address), fields.clone())).collect()
            }
            Action::Update => apply(&mut self.live, change),
            Action::Create => {
                objects.insert(address.clone(), [("id".into(), json!(format!("{:?}", self.ids.next())))].into());
                apply(&mut self.live, change);
            }
        }
    }
}

pub fn messages(findings: &Findings) -> String {
    findings
        .problems
        .iter()
        .map(|problem| format!("{}: {} ", problem.cause, problem.message.replace('"', "")))
        .collect()
}

#[track_caller]
pub fn assert_says(text: &str, parts: &[&str]) {
    assert!(parts.iter().all(|part| text.contains(part)), "{text:?} lacks one of {parts:?}");
}
