//! The names and addresses of an instance.

use super::Instance;

pub const HTTP_PORT: i32 = 8080;
pub const HTTPS_PORT: i32 = 8443;
pub const MANAGEMENT_PORT: i32 = 9000;
pub const CLUSTER_PORTS: [(&str, i32); 2] = [("jgroups", 7800), ("jgroups-fd", 57800)];

/// A port of the Service, named like its scheme.
pub struct WebPort {
    pub scheme: &'static str,
    pub service: i32,
    pub container: i32,
}

impl Instance<'_> {
    pub fn service_name(&self) -> &str {
        self.spec.service.name.as_deref().unwrap_or(&self.key.name)
    }

    /// The name of the Secret that the operator writes. It ends in `-operator` if the user's Secret is `<name>-admin`.
    pub fn admin_secret_name(&self) -> String {
        let usual = format!("{}-admin", self.key.name);
        let taken = self.spec.admin.as_ref().is_some_and(|admin| admin.credentials_secret_ref.name == usual);
        if taken { format!("{}-operator", self.key.name) } else { usual }
    }

    pub fn record_name(&self) -> String {
        format!("{}-versions", self.key.name)
    }

    pub fn volume_name(&self) -> String {
        format!("{}-data", self.key.name)
    }

    /// Keycloak takes a bare host's scheme and port from each request, so that a call to the Service
    /// would get another issuer than a browser does. A full URL gives one issuer.
    pub fn public_url(&self) -> Option<String> {
        self.spec.hostname.as_deref().map(|given| self.full_url(given))
    }

    pub(super) fn admin_url(&self) -> Option<String> {
        self.spec.admin_hostname.as_deref().map(|given| self.full_url(given))
    }

    /// Where admins log in, if that is not the public address.
    pub fn master_realm_url(&self) -> Option<String> {
        let of_option = self.option("hostname-admin").filter(|_| self.hides_admin());
        self.admin_url().or(of_option.map(|url| url.trim_end_matches('/').to_owned()))
    }

    fn full_url(&self, given: &str) -> String {
        let given = given.trim_end_matches('/');
        let (scheme, rest) = given.split_once("://").unwrap_or(("https", given));
        let (authority, path) =
            rest.find('/').map_or((rest, self.relative_path()), |at| (&rest[..at], rest[at..].into()));
        format!("{}://{}{path}", scheme.to_lowercase(), authority.to_lowercase())
    }

    pub fn public_host(&self) -> Option<String> {
        host_of(&self.public_url()?)
    }

    pub(super) fn admin_host(&self) -> Option<String> {
        host_of(&self.admin_url()?)
    }

    pub(super) fn is_routed(&self) -> bool {
        self.routed_addresses().next().is_some()
    }

    /// Each address that has a route, with the name of its field.
    fn routed_addresses(&self) -> impl Iterator<Item = (&'static str, String)> {
        let spec = self.spec;
        let public = self.public_url().filter(|_| spec.ingress.is_some() || spec.http_route.is_some());
        let admin = self.admin_url().filter(|_| spec.admin_ingress.is_some() || spec.admin_http_route.is_some());
        public.map(|url| ("hostname", url)).into_iter().chain(admin.map(|url| ("adminHostname", url)))
    }

    /// Refuses addresses that routes cannot serve: a route rewrites no path, and needs its own host for the console.
    pub(super) fn check_routes(&self) -> Result<(), String> {
        for (field, url) in self.routed_addresses() {
            let path =
                reqwest::Url::parse(&url).map(|url| url.path().trim_end_matches('/').to_owned()).unwrap_or_default();
            if path != self.relative_path() {
                return Err(format!(
                    "spec.{field} has the path {path}: set the option http-relative-path to the same."
                ));
            }
            if field == "adminHostname" && self.admin_host() == self.public_host() {
                return Err("spec.adminHostname is the public host: give it another, or set hideAdmin to false.".into());
            }
        }
        Ok(())
    }

    pub fn service_host(&self) -> String {
        format!("{}.{}.svc", self.service_name(), self.key.namespace)
    }

    pub fn internal_url(&self) -> String {
        let WebPort { scheme, service, .. } = self.web_ports()[0];
        format!("{scheme}://{}:{service}{}", self.service_host(), self.relative_path())
    }

    /// The server's URL if `address` leads to [`Self::container_port`] of a pod.
    pub fn url_at(&self, address: std::net::SocketAddr) -> String {
        format!("{}://{address}{}", self.web_ports()[0].scheme, self.relative_path())
    }

    pub fn container_port(&self) -> u16 {
        self.web_ports()[0].container.try_into().unwrap_or_default()
    }

    /// Returns the Service's web ports, the preferred port first. Never empty.
    pub fn web_ports(&self) -> Vec<WebPort> {
        let service = &self.spec.service;
        let https =
            WebPort { scheme: "https", service: service.https_port.unwrap_or(HTTPS_PORT), container: HTTPS_PORT };
        let http = WebPort { scheme: "http", service: service.http_port.unwrap_or(HTTP_PORT), container: HTTP_PORT };
        match &self.spec.tls {
            None => vec![http],
            Some(tls) if tls.allow_http => vec![https, http],
            Some(_) => vec![https],
        }
    }

    /// Returns `http-relative-path` with a leading slash and no trailing one, or an empty text.
    pub(super) fn relative_path(&self) -> String {
        self.option("http-relative-path")
            .map(|path| path.trim_matches('/'))
            .filter(|path| !path.is_empty())
            .map(|path| format!("/{path}"))
            .unwrap_or_default()
    }
}

fn host_of(url: &str) -> Option<String> {
    Some(reqwest::Url::parse(url).ok()?.host_str()?.to_owned())
}
