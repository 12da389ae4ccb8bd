//! The Ingresses and HTTPRoutes: one for the public host, and one for the admin console's.

use serde_json::{Value, json};

use super::Instance;
use super::children::Child;
use crate::api::integration::{HttpRoute, Ingress};

/// All that a browser or a client needs for a login.
const PUBLIC_PATHS: [&str; 3] = ["/realms/", "/resources/", "/.well-known/"];
const MASTER_REALM: &str = "/realms/master/";
/// No server listens there.
const CLOSED_PORT: i32 = 9;

/// A host, and where each path on it leads.
struct Route {
    name: String,
    host: Option<String>,
    open: Vec<String>,
    /// The paths to refuse. They lie inside the open paths.
    closed: Vec<String>,
}

impl Instance<'_> {
    /// Whether a route of the instance leaves the admin console and the master realm out.
    pub(super) fn hides_admin(&self) -> bool {
        let spec = self.spec;
        let mut choices =
            spec.ingress.iter().map(|it| it.hide_admin).chain(spec.http_route.iter().map(|it| it.hide_admin));
        choices.any(|hides| hides != Some(false))
    }

    fn public_route(&self, hide_admin: Option<bool>) -> Route {
        let (open, closed): (&[_], &[_]) = match hide_admin {
            Some(false) => (&["/"], &[]),
            Some(true) | None => (&PUBLIC_PATHS, &[MASTER_REALM]),
        };
        let full = |paths: &[&str]| paths.iter().map(|path| format!("{}{path}", self.relative_path())).collect();
        Route { name: self.key.name.clone(), host: self.public_host(), open: full(open), closed: full(closed) }
    }

    fn admin_route(&self) -> Route {
        Route { name: format!("{}-admin", self.key.name), host: self.admin_host(), ..self.public_route(Some(false)) }
    }

    /// Plain HTTP if there is that: a proxy has to be told to speak TLS.
    fn routed_port(&self) -> Option<i32> {
        self.web_ports().last().map(|port| port.service)
    }

    fn closed_service_name(&self) -> String {
        format!("{}-closed", self.key.name)
    }

    /// The Service for closed paths. It has endpoints, or some proxies would drop the rule and so open the path.
    pub(super) fn closed_service(&self) -> Option<Child> {
        let is_outside = self.spec.service.type_.unwrap_or_default() != Default::default();
        let spec = json!({
            // A cloud's balancer that goes through the nodes takes no other type.
            "type": if is_outside { "NodePort" } else { "ClusterIP" },
            "selector": self.selector(),
            "ports": [{"name": "closed", "port": CLOSED_PORT, "protocol": "TCP"}],
        });
        self.hides_admin().then(|| Child { name: self.closed_service_name(), spec, ..Child::default() })
    }

    /// Each list of paths with its Service and port. The closed ones come first, for proxies that go by the order.
    fn backends<'r>(&self, route: &'r Route) -> impl Iterator<Item = (&'r [String], String, Option<i32>)> {
        let closed = (&route.closed[..], self.closed_service_name(), Some(CLOSED_PORT));
        [closed, (&route.open, self.service_name().to_owned(), self.routed_port())]
            .into_iter()
            .filter(|it| !it.0.is_empty())
    }
}

pub(super) fn ingresses(instance: &Instance) -> Vec<Child> {
    let public = instance.spec.ingress.iter().map(|it| (it, instance.public_route(it.hide_admin)));
    let admin = instance.spec.admin_ingress.iter().map(|it| (it, instance.admin_route()));
    public.chain(admin).map(|(settings, route)| ingress(instance, settings, route)).collect()
}

pub(super) fn http_routes(instance: &Instance) -> Vec<Child> {
    let public = instance.spec.http_route.iter().map(|it| (it, instance.public_route(it.hide_admin)));
    let admin = instance.spec.admin_http_route.iter().map(|it| (it, instance.admin_route()));
    public.chain(admin).map(|(settings, route)| http_route(instance, settings, route)).collect()
}

fn ingress(instance: &Instance, settings: &Ingress, route: Route) -> Child {
    // The strict validation of ingress-nginx refuses a dot in a Prefix.
    let kind = |path: &str| if path.contains('.') { "ImplementationSpecific" } else { "Prefix" };
    let paths = instance.backends(&route).flat_map(|(paths, name, port)| {
        let backend = json!({"service": {"name": name, "port": {"number": port}}});
        paths.iter().map(move |path| json!({"path": path, "pathType": kind(path), "backend": backend}))
    });
    let mut spec = json!({"rules": [{"host": route.host, "http": {"paths": Value::from_iter(paths)}}]});
    // Left out and not null, so that the class that the cluster fills in stays.
    if let Some(class) = &settings.class_name {
        spec["ingressClassName"] = json!(class);
    }
    if let Some(secret) = &settings.tls_secret_ref {
        spec["tls"] = json!([{"hosts": [route.host], "secretName": secret.name}]);
    }
    let annotations = instance.ingress_timeouts().into_iter().chain(settings.annotations.clone()).collect();
    Child { name: route.name, annotations, spec, ..Child::default() }
}

fn http_route(instance: &Instance, settings: &HttpRoute, route: Route) -> Child {
    let rules = instance.backends(&route).map(|(paths, name, port)| {
        let matches = Value::from_iter(paths.iter().map(|path| json!({"path": {"type": "PathPrefix", "value": path}})));
        let mut rule = json!({"matches": matches, "backendRefs": [{"name": name, "port": port}]});
        if let Some(timeout) = instance.http_route_timeout(settings) {
            rule["timeouts"] = json!({"request": timeout});
        }
        rule
    });
    let spec = json!({"parentRefs": settings.parent_refs, "hostnames": [route.host], "rules": Value::from_iter(rules)});
    Child { name: route.name, annotations: settings.annotations.clone(), spec, ..Child::default() }
}
