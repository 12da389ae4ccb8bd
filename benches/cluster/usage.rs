//! What an operator uses, and how far its resources are, without a cost to the API server.

use std::collections::HashSet;
use std::io::{BufRead, BufReader};
use std::time::Duration;

use crate::support::*;

const READY: &str = r#""phase":"Ready""#;

/// The seconds that the running processes with these names have used.
pub fn cpu_of(programs: &[&str]) -> f64 {
    let ticks = |pid: &str| {
        let stat = std::fs::read_to_string(format!("/proc/{pid}/stat")).ok()?;
        Some(words(&stat)[13..17].iter().map(|field| field.parse::<f64>().unwrap()).sum::<f64>())
    };
    run("pgrep", &["-x", &programs.join("|")]).lines().filter_map(ticks).sum::<f64>() / 100.0
}

impl Sandbox {
    fn operator_proc(&self, file: &str) -> String {
        let pod = self.operator_pods().remove(0);
        let tasks = run("ctr", &words("-n k8s.io tasks list"));
        let pid = words(tasks.lines().find(|line| line.starts_with(container_id(&pod))).unwrap())[1];
        std::fs::read_to_string(format!("/proc/{pid}/{file}")).unwrap()
    }

    pub fn operator_memory(&self) -> String {
        let status = self.operator_proc("status");
        let mib = |field| {
            words(status.lines().find(|line| line.starts_with(field)).unwrap())[1].parse::<f64>().unwrap() / 1024.0
        };
        format!("{:.1} MiB (peak {:.1})", mib("VmRSS"), mib("VmHWM"))
    }

    /// In seconds. The operator has one thread that works.
    pub fn operator_cpu(&self) -> f64 {
        words(&self.operator_proc("schedstat"))[0].parse::<f64>().unwrap() / 1e9
    }

    pub fn until_all_ready(&self, kind: &str, count: usize) {
        let (url, mut ready) = (format!("{API}{}?watch=true", self.path(kind)), HashSet::new());
        // The API server ends a watch whose reader falls behind. Each new one begins with all that exists.
        loop {
            let watch = HTTP.get(&url).timeout(Duration::from_mins(10)).send().unwrap();
            // Parsing each line would take a twentieth of the cores.
            for line in BufReader::new(watch).lines().map(Result::unwrap).filter(|line| line.contains(READY)) {
                ready.extend(line.split_once(r#""uid":"#).map(|(_, uid)| uid[..38].to_owned()));
                if ready.len() == count {
                    return;
                }
            }
        }
    }
}
