//! The Secrets and ConfigMaps that the pods use, and the digests that tell a roll from a drain.

use std::collections::{BTreeMap, BTreeSet};

use k8s_openapi::api::core::v1::{Container, EnvVar, PodSpec, PodTemplateSpec, Secret};
use states::{Config, Obstacle, Reason, Release};

use super::conceal::conceal;
use super::pod::{TLS_VOLUME, server_in};
use super::{Instance, options};
use crate::api::digest::digest;
use crate::api::reference::SecretKeyRef;
use crate::api::secrets;

/// The Secrets that exist, by name.
pub type SecretValues = BTreeMap<String, Secret>;

#[derive(Default)]
pub struct Inputs {
    pub secrets: SecretValues,
    /// A digest of the data of each ConfigMap that exists, by name.
    pub config_maps: BTreeMap<String, String>,
}

pub struct SecretUse {
    pub name: String,
    /// `None` for all of them.
    key: Option<String>,
    required: bool,
    /// A change must reach the pods by a restart.
    restarts: bool,
}

impl Instance<'_> {
    pub fn secret_uses(&self) -> Vec<SecretUse> {
        let username = self.admin_name().is_none().then(|| self.admin().username());
        let admin = username.into_iter().chain([self.admin().password()]).filter(|_| self.spec.admin.is_some());
        let admin = admin.map(|at| SecretUse { name: at.name, key: Some(at.key), required: true, restarts: false });
        secrets_of(&self.pod_template(&Release::default()).unwrap_or_default()).into_iter().chain(admin).collect()
    }

    /// What the pods of backups read, and so may print.
    pub fn backup_secret_uses(&self) -> Vec<SecretUse> {
        let mut ours = Container::default();
        self.add_backup_secrets(&mut ours);
        let containers = self.users_container().ok().flatten().into_iter().chain([ours]).collect();
        let pod = PodSpec { containers, ..PodSpec::default() };
        secrets_of(&PodTemplateSpec { metadata: None, spec: Some(pod) })
    }

    pub fn config_maps(&self) -> Vec<String> {
        let spec = self.spec;
        let files = spec.providers.iter().map(|it| &it.files).chain(spec.themes.iter().map(|it| &it.files));
        let maps = files.map(|files| &files.config_map_ref).chain(spec.truststores.iter().map(|it| &it.config_map_ref));
        maps.flatten().map(|map| map.name.clone()).collect()
    }

    pub fn config(&self, inputs: &Inputs) -> Result<Config, Obstacle> {
        let invalid = |why| Obstacle::new(Reason::InvalidSpec, why);
        self.check_routes().map_err(invalid)?;
        // Where the user ids come from is no reason for a restart.
        let as_digested = Instance { assigned_ids: false, ..self.clone() };
        let template = as_digested.pod_template(&Release::default()).map_err(invalid)?;
        self.users_container().map_err(invalid)?;
        let files = self.config_maps().into_iter().map(|name| {
            let missing = format!("The ConfigMap {name} does not exist. Create it.");
            inputs.config_maps.get(&name).ok_or(Obstacle::new(Reason::ConfigMapMissing, missing))
        });
        // Part of the template, so that a provider for a new version is not rolled into the old one.
        let digested = digest(&(&template, files.collect::<Result<Vec<_>, _>>()?));
        self.digests(digested, &template, self.secret_uses(), &inputs.secrets)
    }

    /// The configuration of a template that is in use, with the values that its Secrets hold now.
    pub fn refreshed(&self, live: &PodTemplateSpec, marked: &Config, values: &SecretValues) -> Option<Config> {
        self.digests(marked.template.clone(), live, secrets_of(live), values).ok()
    }

    fn digests(
        &self,
        of_template: String,
        template: &PodTemplateSpec,
        uses: Vec<SecretUse>,
        values: &SecretValues,
    ) -> Result<Config, Obstacle> {
        let (mut used, mut missing) = (BTreeMap::new(), BTreeMap::<_, BTreeSet<_>>::new());
        for secret_use in uses {
            match secret_use.read(values) {
                None if secret_use.required => missing.entry(secret_use.name).or_default().extend(secret_use.key),
                Some(data) if secret_use.restarts => {
                    used.entry(secret_use.name).or_insert_with(BTreeMap::new).extend(data)
                }
                _ => {}
            }
        }
        if !missing.is_empty() {
            let say = |(name, keys): (&String, &BTreeSet<String>)| {
                secrets::lack(values.get(name), name, &Vec::from_iter(keys.iter().map(String::as_str)))
            };
            return Err(Obstacle::new(Reason::SecretMissing, Vec::from_iter(missing.iter().map(say)).join(" ")));
        }
        let salt = self.key.to_string();
        Ok(Config {
            template: of_template,
            secrets: conceal(&digest(&(&salt, used))),
            unrollable: conceal(&digest(&(&salt, unrollable_settings(template, values)))),
        })
    }
}

pub fn secrets_of(template: &PodTemplateSpec) -> Vec<SecretUse> {
    let Some(pod) = &template.spec else { return Vec::new() };
    let mut uses = Vec::new();
    let mut add = |name: &str, key: Option<&str>, optional: Option<bool>, restarts| {
        uses.push(SecretUse {
            name: name.into(),
            key: key.map(Into::into),
            required: optional != Some(true),
            restarts,
        });
    };
    for container in pod.containers.iter().chain(pod.init_containers.iter().flatten()) {
        for variable in container.env.iter().flatten().filter(|variable| !variable.name.contains("BOOTSTRAP_ADMIN")) {
            if let Some(at) = variable.value_from.as_ref().and_then(|from| from.secret_key_ref.as_ref()) {
                add(&at.name, Some(&at.key), at.optional, true);
            }
        }
        for whole in container.env_from.iter().flatten().filter_map(|from| from.secret_ref.as_ref()) {
            add(&whole.name, None, whole.optional, true);
        }
    }
    for volume in pod.volumes.iter().flatten() {
        match volume.secret.as_ref().and_then(|secret| Some((secret.secret_name.as_ref()?, secret.optional))) {
            Some((name, _)) if volume.name == TLS_VOLUME => {
                ["tls.crt", "tls.key"].into_iter().for_each(|key| add(name, Some(key), None, false));
            }
            Some((name, optional)) => add(name, None, optional, true),
            None => {}
        }
        let projected = volume.projected.iter().flat_map(|projected| projected.sources.iter().flatten());
        for secret in projected.filter_map(|source| source.secret.as_ref()) {
            add(&secret.name, None, secret.optional, true);
        }
    }
    uses
}

impl SecretUse {
    fn read<'a>(&self, values: &'a SecretValues) -> Option<BTreeMap<String, &'a [u8]>> {
        let data = secrets::data(values.get(&self.name)?);
        match &self.key {
            Some(key) => Some([(key.clone(), *data.get(key.as_str())?)].into()),
            None => Some(data.into_iter().map(|(key, value)| (key.into(), value)).collect()),
        }
    }
}

/// Read from the finished template, so that it does not matter where in the spec an option was set.
fn unrollable_settings(template: &PodTemplateSpec, values: &SecretValues) -> BTreeMap<String, String> {
    let server = server_in(template.spec.as_ref());
    let sources = server.iter().flat_map(|server| server.env_from.iter().flatten());
    let whole_secrets =
        sources.filter_map(|from| Some((from.prefix.clone(), values.get(&from.secret_ref.as_ref()?.name)?)));
    let from_secrets = whole_secrets.flat_map(|(prefix, secret)| {
        let named = move |(key, value)| (prefix.clone().unwrap_or_default() + key, secrets::line(value));
        secrets::data(secret).into_iter().map(named)
    });
    let variables = server.iter().flat_map(|server| server.env.iter().flatten());
    let options = from_secrets.chain(variables.map(|it| (it.name.clone(), value_of(it, values))));
    options
        .filter_map(|(name, value)| Some(states::unrollable_settings(options::stem(&name)?, &value)))
        .flatten()
        .collect()
}

fn value_of(variable: &EnvVar, values: &SecretValues) -> String {
    let Some(from) = &variable.value_from else { return variable.value.clone().unwrap_or_default() };
    let Some(at) = &from.secret_key_ref else { return digest(from) };
    let value = secrets::value(values.get(&at.name), &SecretKeyRef::new(&at.name, &at.key));
    String::from_utf8_lossy(value.unwrap_or_default()).into_owned()
}
