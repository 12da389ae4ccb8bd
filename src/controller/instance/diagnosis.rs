//! Explains why a pod does not start or does not terminate, quoting Kubernetes or the pod's log. Pure.

use std::time::Duration;

use jiff::{SignedDuration, Timestamp};
use k8s_openapi::api::core::v1::{ContainerStateTerminated, ContainerStatus, Event, Pod, PodCondition};
use kube::ResourceExt;
use kube::api::ObjectMeta;
use states::{Guard, Outcome};

use super::render::{SERVER, SecretValues, main_container_of};
use crate::api::secrets;
use crate::api::status::shorten;

/// Begins each line in which Keycloak says why it exits.
pub const CAUSE: &str = "ERROR: ";
const LOST: &str = "may still run, but its node does not answer. Bring the node back; or make sure that it is off, \
                    and taint it with node.kubernetes.io/out-of-service:NoExecute.";
const MAX_QUOTE_BYTES: usize = 600;
/// An Event is repeated while its cause lasts, but the pauses between grow to 17 minutes.
const WARNING_LIFETIME: SignedDuration = SignedDuration::from_mins(20);

pub struct Evidence<'a> {
    pub warnings: &'a [Event],
    /// The nodes that do not answer.
    pub lost_nodes: &'a [String],
    /// The Secrets whose values are masked in quoted text.
    pub secrets: &'a SecretValues,
    pub now: Timestamp,
    pub balancer_delay: Duration,
}

impl Evidence<'_> {
    /// Returns a phrase that follows "Pod X ". It is the same for the same cause, so the status is not rewritten.
    pub fn diagnosis(&self, pod: &Pod) -> Option<String> {
        if self.is_lost(pod) {
            return Some(LOST.to_owned());
        }
        if let Some(due) = &pod.metadata.deletion_timestamp {
            return self.stuck(pod, due.0);
        }
        if is_ready(pod) {
            return None;
        }
        if let Some(refusal) = scheduler_refusal(pod) {
            return Some(format!("cannot be scheduled: {refusal}"));
        }
        // A sidecar that was stopped with its pod is not the cause.
        let (sidecars, others): (Vec<_>, Vec<_>) = containers(pod).partition(|container| is_sidecar(pod, container));
        let in_container = others.into_iter().chain(sidecars).find_map(|container| self.of_container(container));
        let not_begun =
            || Some(format!("cannot start: {}", self.last_warning(&pod.metadata).filter(|_| has_not_begun(pod))?));
        in_container.or_else(not_begun).or_else(|| lost_readiness(pod))
    }

    /// A guard's verdict. The preflight has passed once its pod runs, the holder and a copy once they are ready, and the others once
    /// they have ended well.
    pub fn outcome(&self, pod: &Pod, guard: Guard) -> Outcome {
        let status = pod.status.clone().unwrap_or_default();
        let state = main_container(pod).and_then(|main| main.state.clone()).unwrap_or_default();
        let is_retried = pod.spec.as_ref().and_then(|spec| spec.restart_policy.as_deref()) == Some("OnFailure");
        let ran = state
            .terminated
            .as_ref()
            .and_then(|end| Some(end.finished_at.as_ref()?.0.duration_since(end.started_at.as_ref()?.0)));
        let passed = Outcome::Passed { took: ran.unwrap_or_default().unsigned_abs() };
        let has_succeeded = state.terminated.as_ref().is_some_and(|end| end.exit_code == 0);
        match (guard, self.diagnosis(pod)) {
            (Guard::Preflight, _) if state.running.is_some() => passed,
            (Guard::Holder, _) if self.awaits_balancer(pod) => Outcome::Running,
            (Guard::Holder | Guard::BackupCopy, _) if is_ready(pod) => passed,
            (Guard::Preflight | Guard::Holder, None) if ran.is_some() => Outcome::Failed("has ended.".into()),
            (Guard::Preflight | Guard::Holder, Some(diagnosis)) if ran.is_some() => Outcome::Failed(diagnosis),
            (Guard::CompatibilityCheck, _) if has_succeeded && report(pod).is_empty() => {
                Outcome::Failed("has a log that cannot be read.".into())
            }
            _ if has_succeeded => passed,
            (_, diagnosis) if status.phase.as_deref() == Some("Failed") => Outcome::Failed(
                status.message.map(|why| format!("has failed: {why}")).or(diagnosis).unwrap_or("has failed.".into()),
            ),
            (_, Some(diagnosis)) if (ran.is_some() && !is_retried) || has_failed_init(pod) => {
                Outcome::Failed(diagnosis)
            }
            (_, Some(diagnosis)) if lacks_room(pod) => Outcome::NoRoom(diagnosis),
            (_, Some(diagnosis)) if lacks_image(pod) => Outcome::NoImage(diagnosis),
            (_, Some(diagnosis)) => Outcome::Stuck(diagnosis),
            (_, None) => Outcome::Running,
        }
    }

    /// Whether the pod became ready less than `balancer_delay` ago. The condition's time is in whole seconds, so this
    /// may end a second early, which `ENDPOINT_DELAY` covers.
    pub fn awaits_balancer(&self, pod: &Pod) -> bool {
        let ready_since =
            condition(pod, "Ready").filter(|_| is_ready(pod)).and_then(|it| it.last_transition_time.as_ref());
        !self.balancer_delay.is_zero() && ready_since.is_some_and(|since| self.now < since.0 + self.balancer_delay)
    }

    pub fn is_lost(&self, pod: &Pod) -> bool {
        pod.spec.as_ref().and_then(|spec| spec.node_name.as_ref()).is_some_and(|node| self.lost_nodes.contains(node))
    }

    pub fn last_warning(&self, object: &ObjectMeta) -> Option<String> {
        let about = self.warnings.iter().filter(|event| event.involved_object.uid == object.uid);
        let timed = about.filter_map(|event| Some((event.last_timestamp.as_ref()?.0, event.message.as_ref()?)));
        let (time, message) = timed.max()?;
        (self.now.duration_since(time) < WARNING_LIFETIME).then(|| self.quote(message))
    }

    fn stuck(&self, pod: &Pod, due: Timestamp) -> Option<String> {
        match pod.finalizers() {
            [] if self.now < due + SignedDuration::from_secs(10) => None,
            [] => {
                Some("does not terminate. Check its node: it must be certain that the server has stopped.".to_owned())
            }
            finalizers => {
                Some(format!("cannot terminate until its finalizers are removed: {}.", finalizers.join(", ")))
            }
        }
    }

    fn of_container(&self, container: &ContainerStatus) -> Option<String> {
        let (state, name) = (container.state.as_ref()?, &container.name);
        let waiting =
            state.waiting.as_ref().and_then(|waiting| Some((waiting.reason.as_deref()?, waiting.message.as_deref()?)));
        let earlier = container.last_state.as_ref().and_then(|last| last.terminated.as_ref());
        let end = state.terminated.as_ref().or(earlier).filter(|end| end.exit_code != 0 && !container.ready);
        match (waiting, end) {
            (Some((reason, message)), _) if is_pull_error(reason) => {
                // Between tries the kubelet puts its back-off in front of the same error.
                let cause = message.split_once("ErrImagePull: ").map_or(message, |(_, cause)| cause);
                Some(format!("cannot pull {}: {}", container.image, self.quote(cause)))
            }
            (_, Some(end)) if end.reason.as_deref() == Some("OOMKilled") => {
                Some(format!("was OOMKilled in container {name}. Raise spec.resources.limits.memory."))
            }
            (_, Some(end)) => {
                Some(format!("exits with code {} in container {name}: {}", end.exit_code, self.last_error(end)))
            }
            (Some((_, message)), None) => Some(format!("cannot start: {}", self.quote(message))),
            (None, None) => None,
        }
    }

    /// The kubelet keeps the end of a failed container's log as its termination message.
    fn last_error(&self, end: &ContainerStateTerminated) -> String {
        let log = end.message.as_deref().unwrap_or_default();
        // An error that ends in a colon goes on in an indented line.
        let log = log.split(":\n ").map(str::trim_start).collect::<Vec<_>>().join(": ");
        let telling = |line: &&str| !(line.is_empty() || line.starts_with("Try 'kc.sh") || line.contains("--verbose"));
        let lines: Vec<_> = log.lines().map(str::trim).filter(telling).map(as_text).collect();
        let last = |mark| lines.iter().rev().find_map(|line| Some(line.rsplit_once(mark)?.1.trim_start()));
        let error = last(CAUSE).or_else(|| last("ERROR"));
        self.quote(error.or(lines.last().map(String::as_str)).unwrap_or("it logged nothing"))
    }

    pub fn quote(&self, text: &str) -> String {
        let values = self.secrets.values().flat_map(|secret| secrets::data(secret));
        let hidden = values.filter(|(key, _)| {
            !matches!(*key, "username" | "user" | "client-id" | "dbname" | "host" | "port" | "AWS_REGION")
        });
        let hidden = hidden.map(|(_, value)| String::from_utf8_lossy(value)).filter(|value| !value.trim().is_empty());
        shorten(&hidden.fold(text.to_owned(), |text, value| text.replace(value.trim(), "***")), MAX_QUOTE_BYTES)
    }
}

/// Reduces a JSON log line to its level and message. Its timestamp would change the status at every crash.
fn as_text(line: &str) -> String {
    let entry: serde_json::Value = serde_json::from_str(line).unwrap_or_default();
    match (entry["level"].as_str(), entry["message"].as_str()) {
        (Some(level), Some(message)) => format!("{level} {message}"),
        _ => line.to_owned(),
    }
}

pub fn condition<'a>(pod: &'a Pod, kind: &str) -> Option<&'a PodCondition> {
    pod.status.as_ref()?.conditions.as_ref()?.iter().find(|condition| condition.type_ == kind)
}

pub fn is_ready(pod: &Pod) -> bool {
    condition(pod, "Ready").is_some_and(|ready| ready.status == "True")
}

/// Whether the pod is or was ready. If it never was, its Ready condition has not changed since its start.
pub fn has_served(pod: &Pod) -> bool {
    let changed = condition(pod, "Ready").and_then(|ready| ready.last_transition_time.as_ref());
    let started = pod.status.as_ref().and_then(|status| status.start_time.as_ref());
    let has_changed =
        changed.zip(started).is_some_and(|(changed, started)| changed.0 > started.0 + SignedDuration::from_secs(1));
    // The holder sends requests to a ready server even if a sidecar keeps the pod unready.
    has_changed || containers(pod).any(|container| container.name == SERVER && container.ready)
}

pub fn crashes(pod: &Pod) -> u32 {
    let of_container = |container: &ContainerStatus| {
        let state = container.state.clone().unwrap_or_default();
        let awaits_restart =
            state.waiting.is_some() && container.last_state.as_ref().is_some_and(|last| last.terminated.is_some());
        container.restart_count.unsigned_abs()
            + u32::from(awaits_restart || state.terminated.is_some_and(|end| end.exit_code != 0))
    };
    containers(pod).map(of_container).max().unwrap_or_default()
}

/// When the first of its containers started, unless one has been restarted.
pub fn first_start(pod: &Pod) -> Option<Timestamp> {
    let start = |container: &ContainerStatus| {
        let state = container.state.clone().filter(|_| crashes(pod) == 0)?;
        state.running.and_then(|it| it.started_at).or(state.terminated.and_then(|it| it.started_at)).map(|time| time.0)
    };
    containers(pod).filter_map(start).min()
}

/// Returns the termination message of a guard's pod that has succeeded.
pub fn report(pod: &Pod) -> &str {
    let end = main_container(pod).and_then(|main| main.state.as_ref()?.terminated.as_ref());
    end.filter(|end| end.exit_code == 0).and_then(|end| end.message.as_deref()).unwrap_or_default()
}

fn main_container(pod: &Pod) -> Option<&ContainerStatus> {
    containers(pod).find(|container| Some(container.name.as_str()) == main_container_of(pod))
}

fn scheduler_refusal(pod: &Pod) -> Option<&str> {
    let refusal = condition(pod, "PodScheduled").filter(|scheduled| scheduled.status == "False")?;
    Some(refusal.message.as_deref().unwrap_or_default())
}

/// Whether the pod finds no node. A missing volume claim has the same reason, so the message tells them apart.
fn lacks_room(pod: &Pod) -> bool {
    pod.metadata.deletion_timestamp.is_none()
        && scheduler_refusal(pod).is_some_and(|refusal| !refusal.contains("not found"))
}

fn lacks_image(pod: &Pod) -> bool {
    let mut reasons = containers(pod).filter_map(|it| it.state.as_ref()?.waiting.as_ref()?.reason.as_deref());
    reasons.any(is_pull_error)
}

/// Such as `ErrImagePull`, `ImagePullBackOff` or `InvalidImageName`.
fn is_pull_error(reason: &str) -> bool {
    reason.contains("Image")
}

/// Whether other pods keep this pod off every node. Unlike a wrong node selector, that may end when a pod goes.
pub fn is_crowded_out(pod: &Pod) -> bool {
    let causes = ["Insufficient", "Too many pods", "anti-affinity", "free ports", "ReadWriteOncePod"];
    scheduler_refusal(pod).is_some_and(|refusal| causes.iter().any(|cause| refusal.contains(cause)))
}

/// Whether the pod is on a node but has no sandbox yet.
pub fn has_not_begun(pod: &Pod) -> bool {
    condition(pod, "PodReadyToStartContainers").is_some_and(|sandbox| sandbox.status == "False")
}

fn containers(pod: &Pod) -> impl Iterator<Item = &ContainerStatus> {
    let lists = pod.status.iter().flat_map(|status| [&status.init_container_statuses, &status.container_statuses]);
    lists.flatten().flatten()
}

fn is_sidecar(pod: &Pod, container: &ContainerStatus) -> bool {
    let mut inits = pod.spec.iter().flat_map(|spec| spec.init_containers.iter().flatten());
    inits.any(|init| init.name == container.name && init.restart_policy.is_some())
}

/// Whether an init container has failed for good. The pod's phase only shows that once its sidecars have stopped.
fn has_failed_init(pod: &Pod) -> bool {
    let inits = pod.status.iter().flat_map(|status| status.init_container_statuses.iter().flatten());
    let mut ends =
        inits.filter(|init| !is_sidecar(pod, init)).filter_map(|init| init.state.as_ref()?.terminated.as_ref());
    pod.spec.as_ref().is_some_and(|spec| spec.restart_policy.as_deref() == Some("Never"))
        && ends.any(|end| end.exit_code != 0)
}

fn lost_readiness(pod: &Pod) -> Option<String> {
    let server = containers(pod).find(|container| container.name == SERVER)?;
    let started = server.state.as_ref()?.running.as_ref()?.started_at.as_ref()?;
    let unready_since = condition(pod, "Ready")?.last_transition_time.as_ref()?;
    (unready_since > started).then(|| "runs, but is no longer ready. Check the database, and the pod's log.".to_owned())
}

#[cfg(test)]
mod tests {

    use serde_json::{Value, json};

    use super::*;

    fn diagnosis_of(container: Value) -> Option<String> {
        let pod = serde_json::from_value(json!({"status": {"containerStatuses": [container]}})).unwrap();
        with_evidence(|evidence| evidence.diagnosis(&pod))
    }

    fn with_evidence<T>(judge: impl FnOnce(Evidence) -> T) -> T {
        let secret = serde_json::from_value(json!({"data": {"username": "a2M=", "password": "aHVudGVyMg=="}})).unwrap();
        let secrets = [("db".to_owned(), secret)].into();
        judge(Evidence {
            warnings: &[],
            lost_nodes: &[],
            secrets: &secrets,
            now: Timestamp::UNIX_EPOCH,
            balancer_delay: Duration::ZERO,
        })
    }

    fn crashed(log: &str) -> Option<String> {
        let last = json!({"terminated": {"exitCode": 1, "message": log}});
        diagnosis_of(json!({"name": "keycloak", "state": {"running": {}}, "lastState": last}))
    }

    #[test]
    fn the_last_error_is_quoted_without_its_time_or_the_advice_after_it() {
        let log = "2026-01-01 10:00:00,1 ERROR [org.keycloak] (main) ERROR: Failed to start\n\
                   2026-01-01 10:00:00,2 ERROR [org.keycloak] (main) ERROR: FATAL: no such database\n\
                   2026-01-01 10:00:00,3 ERROR [org.keycloak] (main) For more details pass the '--verbose' option.\n";
        assert_eq!(crashed(log).unwrap(), "exits with code 1 in container keycloak: FATAL: no such database");
    }

    #[test]
    fn the_cause_is_found_in_a_json_log_and_before_the_errors_of_the_shutdown() {
        let lines =
            [("ERROR", "ERROR: no user \"kc\""), ("ERROR", "Error Occurred After Shutdown"), ("INFO", "stopped")];
        let log = lines.map(|(level, message)| json!({"level": level, "message": message, "pid": 1}).to_string());
        assert_eq!(crashed(&log.join("\n")).unwrap(), "exits with code 1 in container keycloak: no user \"kc\"");
    }

    #[test]
    fn an_error_that_ends_in_a_colon_is_quoted_with_its_next_line() {
        let log =
            "10:00:00,2 ERROR [org.keycloak] (main) ERROR: Validation Failed:\n     2 changesets check sum\n   a.xml\n";
        assert!(crashed(log).unwrap().ends_with("keycloak: Validation Failed: 2 changesets check sum"));
    }

    #[test]
    fn a_guard_has_failed_with_its_init_container_though_its_sidecar_still_runs() {
        let outcome = |restart_policy: &str, failing: &str| {
            let inits = json!([{"name": "database", "restartPolicy": "Always"}, {"name": "keycloak"}]);
            let ended = json!([{"name": failing, "state": {"terminated": {"exitCode": 1}}}]);
            let pod = json!({
                "spec": {"restartPolicy": restart_policy, "initContainers": inits, "containers": [{"name": "judge"}]},
                "status": {"phase": "Pending", "initContainerStatuses": ended},
            });
            with_evidence(|evidence| evidence.outcome(&serde_json::from_value(pod).unwrap(), Guard::Rehearsal))
        };
        assert!(matches!(outcome("Never", "keycloak"), Outcome::Failed(_)));
        assert!(matches!(outcome("Never", "database"), Outcome::Stuck(_)));
        assert!(matches!(outcome("OnFailure", "keycloak"), Outcome::Stuck(_)));
    }

    #[test]
    fn a_secret_in_the_log_is_struck_out() {
        assert!(crashed("ERROR: user kc cannot use hunter2").unwrap().ends_with("user kc cannot use ***"));
    }

    #[test]
    fn a_pull_error_reads_the_same_during_the_back_off() {
        let waiting = |reason, message| {
            diagnosis_of(json!({"image": "x:1", "state": {"waiting": {"reason": reason, "message": message}}}))
        };
        let first = waiting("ErrImagePull", "not found");
        assert_eq!(first.as_deref(), Some("cannot pull x:1: not found"));
        assert_eq!(waiting("ImagePullBackOff", "Back-off pulling image \"x:1\": ErrImagePull: not found"), first);
    }
}
