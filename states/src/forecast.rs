//! What a spec would do to an instance, for people who have not applied it yet.

use crate::need::{self, Need};
use crate::{Observation, Release, machine};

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

pub fn forecast(seen: &Observation) -> Forecast {
    // The answers of the checks cannot be foreseen.
    let mut seen = seen.clone();
    seen.spec.guards.desired.clear();
    let (seen, mut record) = (&seen, seen.record.clone());
    record.floor = machine::floor(seen);
    let running = seen.workload.as_ref();
    let from = running.map(|set| &set.template);
    let (effect, why) = match (need::assess(seen, &mut record), from) {
        (Need::Pause(why), _) => (Effect::Blocked, why),
        (Need::Hold(obstacle), _) => (Effect::Blocked, obstacle.message),
        (Need::ScaleToZero, _) => (Effect::Scale, "Every pod stops.".into()),
        (Need::StayAtZero, _) => (Effect::None, "No pod runs. The version is checked at the scale-up.".into()),
        (_, None) => (Effect::Start, "The instance has no pods yet.".into()),
        (Need::Drain(target, _), Some(from)) => {
            let restore = seen.spec.restore_from.as_ref().filter(|name| !record.restored.contains(name));
            let cause = if let Some(backup) = restore {
                format!("the backup {backup} replaces the database, and all that changed since it is lost")
            } else if from.release != target.release {
                format!("{} and {} may not share a database", from.release.name, target.release.name)
            } else if from.config.unrollable != target.config.unrollable {
                "the old and the new options cannot run together".into()
            } else {
                "the strategy is Recreate".into()
            };
            (Effect::Drain, format!("Every pod stops before a new one starts: {cause}."))
        }
        (Need::Roll(target), Some(from)) if from.release != target.release => (
            Effect::Roll,
            format!("Pods are replaced one by one: {} can run beside {}.", target.release.name, from.release.name),
        ),
        (Need::Roll(_), _) => (Effect::Roll, "Pods are replaced one by one: their settings change.".into()),
        _ if running.is_some_and(|set| set.replicas != seen.spec.replicas) => {
            (Effect::Scale, format!("The number of pods becomes {}.", seen.spec.replicas))
        }
        _ => (Effect::None, "The pods stay as they are.".into()),
    };
    Forecast { effect, target: need::resolution(seen).ok().map(|resolution| resolution.release), why }
}
