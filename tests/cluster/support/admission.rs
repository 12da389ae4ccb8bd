//! Admission policies for one namespace, as companies and OpenShift have them.

use super::*;

const GROUP: &str = "admissionregistration.k8s.io";

impl Sandbox {
    /// Only this registry, and no user or group id outside the namespace's range. Each pod is given one, and a sidecar
    /// in front of its own containers.
    pub fn enforce_company_policies(&self, registries: &str) {
        let name = &self.namespace;
        let scope = |resources: Value| {
            json!({
                "namespaceSelector": {"matchLabels": {"kubernetes.io/metadata.name": name}},
                "objectSelector": {"matchExpressions": [{"key": "k8s.bnerd.com/instance", "operator": "Exists"}]},
                "resourceRules": [{"apiGroups": ["", "apps"], "apiVersions": ["v1"], "operations": resources[0], "resources": resources[1]}],
            })
        };
        let validating = json!({
            "matchConstraints": scope(json!([["CREATE", "UPDATE"], ["pods", "statefulsets"]])),
            "variables": [
                {"name": "pod", "expression": "has(object.spec.template) ? object.spec.template.spec : object.spec"},
                {"name": "all", "expression": "variables.pod.containers + variables.pod.?initContainers.orValue([])"},
            ],
            "validations": [
                {"expression": format!("variables.all.all(c, c.image.matches('^({registries})'))"), "message": "not the company's registry"},
                {"expression": "variables.all.all(c, c.?securityContext.?runAsUser.orValue(1000770000) == 1000770000)", "message": "user id out of range"},
                {"expression": "variables.pod.?securityContext.?fsGroup.orValue(1000770000) == 1000770000", "message": "group id out of range"},
            ],
        });
        let sidecar = "Object.spec.containers{name: 'mesh', image: 'localhost/stand-in:27.0.0',
            command: ['bash', '-c', 'trap exit TERM; sleep 9999 & wait'],
            securityContext: Object.spec.containers.securityContext{allowPrivilegeEscalation: false,
                capabilities: Object.spec.containers.securityContext.capabilities{drop: ['ALL']}}}";
        let patch = format!(
            "[JSONPatch{{op: 'add', path: '/spec/containers/0', value: {sidecar}}},
              JSONPatch{{op: 'add', path: '/spec/securityContext/runAsUser', value: 1000770000}}] +
             (has(object.spec.securityContext.fsGroup) ? [] : [JSONPatch{{op: 'add', path: '/spec/securityContext/fsGroup', value: 1000770000}}])"
        );
        let mutating = json!({
            "matchConstraints": scope(json!([["CREATE"], ["pods"]])),
            "reinvocationPolicy": "Never",
            "mutations": [{"patchType": "JSONPatch", "jsonPatch": {"expression": patch}}],
        });
        let object = |version, kind: &str, spec| json!({"apiVersion": format!("{GROUP}/{version}"), "kind": kind, "metadata": {"name": name}, "spec": spec});
        self.apply(list_of([
            object("v1", "ValidatingAdmissionPolicy", validating),
            object(
                "v1",
                "ValidatingAdmissionPolicyBinding",
                json!({"policyName": name, "validationActions": ["Deny"]}),
            ),
            object("v1beta1", "MutatingAdmissionPolicy", mutating),
            object("v1beta1", "MutatingAdmissionPolicyBinding", json!({"policyName": name})),
        ]));
        let probe = |image: &str| {
            let security = "{allowPrivilegeEscalation: false, capabilities: {drop: [ALL]}}";
            let pod = format!(
                "{{apiVersion: v1, kind: Pod, metadata: {{name: probe, labels: {{k8s.bnerd.com/instance: probe}}}}, spec: {{
                  securityContext: {{runAsNonRoot: true, seccompProfile: {{type: RuntimeDefault}}}},
                  containers: [{{name: a, image: {image}, securityContext: {security}}}]}}}}"
            );
            self.try_kubectl(&words("create --dry-run=server -o yaml -f -"), &yaml(&pod).to_string())
                .unwrap_or_else(|error| error)
        };
        until("the policies apply", || {
            probe("elsewhere").contains("company's registry") && probe("localhost/a").contains("name: mesh")
        });
    }
}
