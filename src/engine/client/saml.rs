//! The settings of a SAML client, from the metadata of its service provider.

use roxmltree::{Document, Node};
use serde_json::{Map, Value, json};

use crate::engine::model::json::{entries, set, slot};
use crate::engine::model::problem::Problem;

const BINDINGS: [(&str, &str); 4] =
    [("HTTP-POST", "post"), ("HTTP-Redirect", "redirect"), ("HTTP-Artifact", "artifact"), ("SOAP", "soap")];
const NAME_ID_FORMATS: [(&str, &str); 4] =
    [("emailAddress", "email"), ("persistent", "persistent"), ("transient", "transient"), ("unspecified", "username")];

pub fn entity_id(metadata: &str) -> Option<String> {
    let document = parse(metadata).ok()?;
    Some(service_provider(&document).ok()?.parent()?.attribute("entityID")?.to_owned())
}

/// Fills in what the spec does not say itself.
pub fn fill_in(spec: &mut Value, metadata: &str) -> Result<(), Problem> {
    let invalid = |why: String| Problem::invalid(why).at("spec.samlMetadata");
    let document = parse(metadata).map_err(invalid)?;
    let provider = service_provider(&document).map_err(invalid)?;
    let consumers: Vec<_> =
        elements(provider, "AssertionConsumerService").filter_map(|it| it.attribute("Location")).collect();
    if consumers.is_empty() {
        return Err(invalid("it has no AssertionConsumerService with a Location.".to_owned()));
    }
    set(spec, "protocol", "saml");
    if spec["redirectUris"].is_null() {
        set(spec, "redirectUris", consumers);
    }
    for (name, value) in entries(attributes(provider).into()) {
        if spec["attributes"][&name].is_null() {
            set(slot(spec, "attributes"), &name, value);
        }
    }
    Ok(())
}

fn parse(metadata: &str) -> Result<Document<'_>, String> {
    Document::parse(metadata.trim_start_matches(|c: char| c.is_whitespace() || c == '\u{feff}'))
        .map_err(|error| format!("it is not XML that can be read: {error}."))
}

fn elements<'a, 'i>(within: Node<'a, 'i>, name: &'static str) -> impl Iterator<Item = Node<'a, 'i>> {
    within.descendants().filter(move |node| node.tag_name().name() == name)
}

fn service_provider<'a, 'i>(document: &'a Document<'i>) -> Result<Node<'a, 'i>, String> {
    let has_id = |provider: &Node| provider.parent().is_some_and(|entity| entity.has_attribute("entityID"));
    match Vec::from_iter(elements(document.root(), "SPSSODescriptor").filter(has_id))[..] {
        [provider] => Ok(provider),
        ref all => Err(format!("it describes {} service providers. It needs one, with an entityID.", all.len())),
    }
}

fn attributes(provider: Node) -> Map<String, Value> {
    let mut attributes = Map::new();
    let mut add = |name: &str, value: Option<&str>| attributes.extend(value.map(|it| (name.to_owned(), json!(it))));
    let flag = |name| if matches!(provider.attribute(name), Some("true" | "1")) { "true" } else { "false" };
    for (binding, short) in BINDINGS {
        let location = |service| {
            let fitting = elements(provider, service)
                .filter(|it| it.attribute("Binding").is_some_and(|uri| uri.ends_with(binding)));
            fitting.min_by_key(|it| it.attribute("isDefault") != Some("true"))?.attribute("Location")
        };
        add(&format!("saml_single_logout_service_url_{short}"), location("SingleLogoutService"));
        match short {
            "soap" => add("saml_artifact_resolution_service_url", location("ArtifactResolutionService")),
            "artifact" => add("saml_artifact_binding_url", location("AssertionConsumerService")),
            _ => add(&format!("saml_assertion_consumer_url_{short}"), location("AssertionConsumerService")),
        }
    }
    let mut formats = elements(provider, "NameIDFormat").filter_map(|format| format.text());
    let known = |uri: &str| NAME_ID_FORMATS.iter().find(|(end, _)| uri.trim().ends_with(end)).map(|(_, name)| *name);
    add("saml_name_id_format", formats.find_map(known));
    add("saml.assertion.signature", Some(flag("WantAssertionsSigned")));
    add("saml.client.signature", Some(flag("AuthnRequestsSigned")));
    add(
        "saml.signing.certificate",
        certificate(provider, Some("signing")).or_else(|| certificate(provider, None)).as_deref(),
    );
    if let Some(encryption) = certificate(provider, Some("encryption")) {
        add("saml.encryption.certificate", Some(&encryption));
        add("saml.encrypt", Some("true"));
    }
    attributes
}

fn certificate(provider: Node, purpose: Option<&str>) -> Option<String> {
    let key = elements(provider, "KeyDescriptor").find(|key| key.attribute("use") == purpose)?;
    Some(elements(key, "X509Certificate").next()?.text()?.split_whitespace().collect())
}
