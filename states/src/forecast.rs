//! What a spec would do to an instance, for people who have not applied it yet.

use crate::draining::beginning;
use crate::goal::{Change, Goal};
use crate::{Guard, LATEST, Observation, Release, Revision, Strategy, patches};

#[derive(Clone, Copy, Debug, PartialEq, Eq, strum::Display)]
#[strum(serialize_all = "lowercase")]
pub enum Effect {
    None,
    Start,
    Scale,
    Roll,
    Drain,
    Blocked,
}

#[derive(Debug)]
pub struct Forecast {
    pub effect: Effect,
    pub target: Option<Release>,
    pub why: String,
}

pub fn forecast(observed: &Observation) -> Forecast {
    // The answers of the checks cannot be foreseen.
    let mut observed = Observation { guards: Vec::new(), ..observed.clone() };
    let mut record = observed.record.clone();
    let goal = Goal::of(&observed, &mut record);
    let will_be_ready = matches!(goal, Goal::Run(_) | Goal::FullStop(_));
    let first = of_goal(&observed, goal);
    if !will_be_ready || patches::store_due(&observed, &mut record).is_none() {
        return first;
    }
    observed.record = record.clone();
    let patch = of_goal(&observed, Goal::of(&observed, &mut record));
    let name = patch.target.as_ref().map_or("", |release| &release.name);
    match first.effect {
        Effect::None => Forecast { why: format!("The automatic patch to {name} begins. {}", patch.why), ..patch },
        _ => Forecast { why: format!("{} Then the automatic patch to {name} follows.", first.why), ..first },
    }
}

fn of_goal(observed: &Observation, goal: Goal) -> Forecast {
    let (effect, why) = match (goal, &observed.workload) {
        (Goal::Pause(why), _) => (Effect::Blocked, why),
        (Goal::Blocked(obstacle), _) => (Effect::Blocked, obstacle.message),
        (Goal::NoReplicas, _) if observed.is_handing_back() && !observed.rests_at_zero() => (
            Effect::Scale,
            "Every pod stops, and then the old workload starts again. Requests fail until it is ready.".into(),
        ),
        (Goal::NoReplicas, _) if observed.own_pods_are_stopped() => {
            (Effect::None, "No pod runs. The version is checked at the scale-up.".into())
        }
        (Goal::NoReplicas, _) => (Effect::Scale, "Every pod stops.".into()),
        (Goal::FullStop(Change { stops_old_workload: Some(why), .. }), _) => {
            let requests = if observed.asks_for(Guard::Holder) { "wait" } else { "fail" };
            (
                Effect::Drain,
                format!("Every pod stops before a new one starts, and requests {requests} meanwhile: {why}."),
            )
        }
        (Goal::Run(_), _) if let Some(old) = observed.to_take_over().filter(|old| !old.is_stopped()) => (
            Effect::Roll,
            format!(
                "New pods join the cluster of {}, get its Service, and its pods leave one by one. If the new pods \
                 turn out not to reach the old ones, those are stopped first, as in a full stop.",
                old.name
            ),
        ),
        (_, None) => (Effect::Start, "The instance has no pods yet.".into()),
        (Goal::FullStop(change), _) if change.restore.as_deref() == Some(LATEST) => {
            (Effect::Start, "If the database is empty, the newest backup is restored first.".into())
        }
        (Goal::FullStop(change), Some(set)) => match beginning::lost_node(observed, &change) {
            Some(obstacle) => (Effect::Blocked, obstacle.message),
            None => {
                let why = why_stop(&set.template, &change, observed.spec.strategy);
                let is_for_good = set.template.release != change.target.release
                    && change.restore.is_none()
                    && !observed.asks_for(Guard::Backup);
                let warning = if is_for_good { " No backup is made, so there is no way back." } else { "" };
                (Effect::Drain, format!("Every pod stops before a new one starts: {why}.{warning}"))
            }
        },
        (Goal::Run(Change { target, .. }), Some(set)) if observed.is_outdated(&target) => {
            let (old, new) = (&set.template.release, &target.release);
            let why = if old == new {
                "their settings change".into()
            } else {
                format!("{} can run beside {}", new.name, old.name)
            };
            (Effect::Roll, format!("Pods are replaced one by one: {why}."))
        }
        (_, Some(set)) if set.replicas != observed.spec.replicas => {
            (Effect::Scale, format!("The number of pods becomes {}.", observed.spec.replicas))
        }
        _ => (Effect::None, "The pods stay as they are.".into()),
    };
    Forecast { effect, target: observed.resolution().ok().map(|resolution| resolution.release), why }
}

fn why_stop(from: &Revision, Change { target, restore, .. }: &Change, strategy: Strategy) -> String {
    let series = |server: &Revision| server.release.version.map(|version| version.series());
    if let Some(backup) = restore {
        let since = time_in(backup).unwrap_or("it was made".into());
        format!("the backup {backup} replaces the database, and all that changed since {since} is lost")
    } else if strategy == Strategy::Recreate && series(from) == series(target) {
        "the strategy is Recreate".into()
    } else if from.release != target.release {
        format!("{} and {} may not share a database", from.release.name, target.release.name)
    } else {
        "the old and the new options cannot run together".into()
    }
}

/// Returns the time in a backup's name, which ends like `-20270103-030000`.
fn time_in(backup: &str) -> Option<String> {
    let mut parts = backup.rsplit('-').map(str::parse::<u32>);
    let (time, day) = (parts.next()?.ok()?, parts.next()?.ok()?);
    Some(format!(
        "{}-{:02}-{:02} {:02}:{:02} UTC",
        day / 10000,
        day / 100 % 100,
        day % 100,
        time / 10000,
        time / 100 % 100
    ))
}
