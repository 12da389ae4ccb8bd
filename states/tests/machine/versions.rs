//! Reading versions and images.

use proptest::prelude::*;
use proptest::test_runner::RngSeed;
use states::{Release, Version};

#[test]
fn an_image_is_named_by_its_tag_and_versioned_by_what_is_stated() {
    let stated = Version::parse("26.7.0");
    for (image, stated, name, version) in [
        ("kc:26.6.4-corp.7", None, "26.6.4-corp.7", Version::parse("26.6.4")),
        ("kc:v26.6.4", None, "v26.6.4", Version::parse("26.6.4")),
        ("kc:1.4.0", None, "1.4.0", None),
        ("kc:26.6", None, "26.6", None),
        ("kc:26.6.4", stated, "26.6.4", stated),
        ("registry:5000/kc", None, "latest", None),
        ("kc@sha256:0123456789abcdef", None, "sha256:0123456789ab", None),
        ("kc@sha256:0123456789abcdef", stated, "26.7.0", stated),
    ] {
        let release = Release::of_image(image, stated, false);
        assert_eq!((release.name.as_str(), release.version), (name, version), "{image}");
    }
}

#[test]
fn a_mirror_or_a_pinned_digest_is_the_same_release_and_another_tag_is_not() {
    let release = Release::of_image("kc:26.6.4", None, false);
    for image in ["mirror/kc:26.6.4", "kc@sha256:abc", "kc:26.6.4@sha256:abc"] {
        assert_eq!(release.clone().running_as(image), release);
    }
    for image in ["kc:26.7.0", "kc:nightly", "kc:26.7.0@sha256:abc"] {
        assert_eq!(release.clone().running_as(image).image, image);
    }
}

proptest! {
    #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Default::default() })]

    #[test]
    fn any_text_gives_a_version_that_reads_back_or_none(text in r"[v0-9.:@/+_\-é]{0,12}(26\.[0-9]\.[0-9])?\PC{0,4}") {
        if let Some(version) = Release::of_image(&text, None, false).version.or(Version::parse(&text)) {
            prop_assert_eq!(Version::try_from(String::from(version)), Ok(version));
        }
    }

    #[test]
    fn versions_order_by_their_numbers_whatever_the_suffix(
        a in (17..30u64, 0..12u64, 0..12u64),
        b in (17..30u64, 0..12u64, 0..12u64),
        suffix in "([-+_][a-z0-9.]{1,6})?",
    ) {
        let parse = |(major, minor, patch), suffix: &str| Version::parse(&format!("{major}.{minor}.{patch}{suffix}")).unwrap();
        prop_assert_eq!(parse(a, &suffix).cmp(&parse(b, "")), a.cmp(&b));
    }
}
