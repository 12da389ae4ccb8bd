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

/// Returns the client's attributes. Where the metadata offers a choice, this follows Keycloak's own converter.
fn attributes(provider: Node) -> Map<String, Value> {
    let mut attributes = Map::new();
    let mut add = |name: &str, value: Option<&str>| attributes.extend(value.map(|it| (name.to_owned(), json!(it))));
    let flag = |name| if matches!(provider.attribute(name), Some("true" | "1")) { "true" } else { "false" };
    for (binding, short) in BINDINGS {
        let location = |service| {
            let mut all = elements(provider, service);
            all.find(|it| it.attribute("Binding").is_some_and(|uri| uri.ends_with(binding)))?.attribute("Location")
        };
        add(&format!("saml_single_logout_service_url_{short}"), location("SingleLogoutService"));
        match short {
            "soap" => {}
            "artifact" => add("saml_artifact_binding_url", location("AssertionConsumerService")),
            _ => add(&format!("saml_assertion_consumer_url_{short}"), location("AssertionConsumerService")),
        }
    }
    let rank = |it: &Node| {
        (
            !matches!(it.attribute("isDefault"), Some("true" | "1")),
            it.attribute("index").and_then(|index| index.parse::<u32>().ok()),
        )
    };
    let resolution = elements(provider, "ArtifactResolutionService").min_by_key(rank);
    add("saml_artifact_resolution_service_url", resolution.and_then(|it| it.attribute("Location")));
    let mut formats = elements(provider, "NameIDFormat").filter_map(|format| format.text());
    let known = |uri: &str| NAME_ID_FORMATS.iter().find(|(end, _)| uri.trim().ends_with(end)).map(|(_, name)| *name);
    add("saml_name_id_format", formats.find_map(known));
    add("saml.assertion.signature", Some(flag("WantAssertionsSigned")));
    let signing = certificate(provider, Some("signing"));
    add("saml.client.signature", Some(if signing.is_some() { "true" } else { flag("AuthnRequestsSigned") }));
    add("saml.signing.certificate", signing.or_else(|| certificate(provider, None)).as_deref());
    if let Some(encryption) = certificate(provider, Some("encryption")) {
        add("saml.encryption.certificate", Some(&encryption));
        add("saml.encrypt", Some("true"));
    }
    attributes
}

/// Of several, Keycloak's own converter takes the last.
fn certificate(provider: Node, purpose: Option<&str>) -> Option<String> {
    let key = elements(provider, "KeyDescriptor").filter(|key| key.attribute("use") == purpose).last()?;
    Some(elements(key, "X509Certificate").next()?.text()?.split_whitespace().collect())
}
