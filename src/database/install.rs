//! Copies this program with its own loader and libraries, so that it runs in an image with another C library.

use std::collections::BTreeSet;
use std::fs;
use std::path::Path;

use anyhow::{Context, Result};

use super::authorities::SYSTEM_AUTHORITIES;
use crate::api::OPERATOR;

/// Where a pod mounts the copy.
pub const INSTALL_DIRECTORY: &str = "/mnt/operator";
pub const AUTHORITIES: &str = "ca-certificates.crt";
const LOADER: &str = "ld.so";

pub fn run(directory: &Path) -> Result<()> {
    let copy = |from: &Path, name: &str| {
        fs::copy(from, directory.join(name)).with_context(|| format!("cannot copy {}", from.display()))
    };
    copy(&std::env::current_exe()?, OPERATOR)?;
    // Database images come without public authorities, which an object store needs.
    copy(Path::new(SYSTEM_AUTHORITIES), AUTHORITIES)?;
    let maps = fs::read_to_string("/proc/self/maps")?;
    let mapped: BTreeSet<_> = maps.lines().filter_map(|line| Some(Path::new(&line[line.find('/')?..]))).collect();
    for library in mapped {
        match library.file_name().and_then(|name| name.to_str()) {
            Some(name) if name.starts_with("ld-linux") => drop(copy(library, LOADER)?),
            Some(name) if name.contains(".so") => drop(copy(library, name)?),
            _ => {}
        }
    }
    Ok(())
}

/// The command that runs the copy in `directory`.
pub fn installed_command(directory: &str) -> [String; 4] {
    [format!("{directory}/{LOADER}"), "--library-path".into(), directory.into(), format!("{directory}/{OPERATOR}")]
}
