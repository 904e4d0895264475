//! `stuck`: a container's image is no image reference.
//!
//! The server takes any text there. The kubelet parses it, and gives up with `InvalidImageName`.

use super::{Fault, Faults, Scene};
use crate::Result;
use crate::report::FindingKind;

const LONGEST_NAME: usize = 255;
const LONGEST_TAG: usize = 128;

pub(super) fn check<'a>(scene: &Scene<'a>, faults: &mut Faults<'a>) -> Result<()> {
    for (workload, pods) in scene.workloads() {
        for field in pods.containers().iter().filter_map(|container| container.at("image")) {
            let Some(image) = field.data.as_str().filter(|image| !is_placeholder(image)) else { continue };
            if let Err(reason) = parse(image) {
                let message = format!("its pods cannot start: {image:?} is no image reference");
                faults.add(Fault::new(FindingKind::Stuck, workload, message).at(
                    workload,
                    &field.path,
                    reason,
                ));
            }
        }
    }
    Ok(())
}

/// Whether something else is meant to fill it in: OpenShift's triggers, a substitution, or the build tool ko.
fn is_placeholder(image: &str) -> bool {
    image.trim().is_empty() || image.contains(['$', '{']) || image.starts_with("ko://")
}

/// `[HOST[:PORT]/]PATH[:TAG][@DIGEST]`
fn parse(image: &str) -> Result<(), &'static str> {
    let (rest, digest) = split_off(image, '@');
    let last_part = rest.rfind('/').map_or(0, |slash| slash + 1);
    let (name, tag) = match rest[last_part..].find(':') {
        Some(colon) => (&rest[..last_part + colon], Some(&rest[last_part + colon + 1..])),
        None => (rest, None),
    };
    let path = match name.split_once('/') {
        Some((first, path)) if is_host(first) => path,
        _ => name,
    };
    if image.contains("://") {
        return Err("an image has no scheme such as https://");
    }
    if path.split('/').any(str::is_empty) {
        return Err("a part of its name is empty");
    }
    if !path.split('/').all(is_path_part) || path.len() > LONGEST_NAME {
        return Err("a name has small letters and digits, with . _ or - between them");
    }
    match tag {
        Some("") => return Err("its tag is empty"),
        Some(tag) if !is_tag(tag) => {
            return Err(
                "a tag has up to 128 letters, digits, _ . and -, and starts with none of the last two",
            );
        }
        _ => {}
    }
    if digest.is_some_and(|digest| !is_digest(digest)) {
        return Err("a digest is sha256: and 64 hexadecimal digits");
    }
    Ok(())
}

fn split_off(text: &str, separator: char) -> (&str, Option<&str>) {
    text.split_once(separator).map_or((text, None), |(before, after)| (before, Some(after)))
}

fn is_host(text: &str) -> bool {
    let is_number = |port: &str| !port.is_empty() && port.bytes().all(|byte| byte.is_ascii_digit());
    if let Some((address, rest)) = text.strip_prefix('[').and_then(|text| text.split_once(']')) {
        let is_address = address.bytes().all(|byte| byte.is_ascii_hexdigit() || byte == b':');
        return is_address && (rest.is_empty() || rest.strip_prefix(':').is_some_and(is_number));
    }
    let (host, port) = split_off(text, ':');
    let is_label = |label: &str| {
        let is_allowed = label.bytes().all(|byte| byte.is_ascii_alphanumeric() || byte == b'-');
        is_allowed && !label.is_empty() && !label.starts_with('-') && !label.ends_with('-')
    };
    host.split('.').all(is_label) && port.is_none_or(is_number)
}

fn is_path_part(part: &str) -> bool {
    let is_plain = |c: char| c.is_ascii_lowercase() || c.is_ascii_digit();
    let is_separator = |run: &str| matches!(run, "." | "_" | "__") || run.bytes().all(|byte| byte == b'-');
    part.starts_with(is_plain) && part.ends_with(is_plain) && part.split(is_plain).all(is_separator)
}

fn is_tag(tag: &str) -> bool {
    let is_allowed = tag.bytes().all(|byte| byte.is_ascii_alphanumeric() || b"_.-".contains(&byte));
    is_allowed && tag.len() <= LONGEST_TAG && !tag.starts_with(['.', '-'])
}

fn is_digest(digest: &str) -> bool {
    let (length, digits) = match digest.split_once(':') {
        Some(("sha256", digits)) => (64, digits),
        Some(("sha384", digits)) => (96, digits),
        Some(("sha512", digits)) => (128, digits),
        _ => return false,
    };
    digits.len() == length && digits.bytes().all(|byte| matches!(byte, b'0'..=b'9' | b'a'..=b'f'))
}

#[cfg(test)]
mod tests {
    use super::parse;

    #[test]
    fn references_follow_the_grammar_of_the_distribution_specification() {
        let digest = format!("sha256:{}", "0a".repeat(32));
        let valid =
            ["a", "a__b/c--d.e:_V1.0-x", "Host/a", "localhost:5000/a", "[::1]:5000/a:1", "a:5000", "a_b/c"];
        for image in
            valid.map(String::from).into_iter().chain([format!("a@{digest}"), format!("x.io/a:1@{digest}")])
        {
            assert_eq!(parse(&image), Ok(()), "{image}");
        }
        let invalid = [
            "a:",
            ":1",
            "/a",
            "a//b",
            "x.io/:1",
            "App",
            "x.io/App",
            "a:1.0+build",
            "a:2.0260101e+07",
            "a:-1",
            "a:1:2",
            "a@",
            "a@sha256:12",
            "a@1.0",
            "https://x.io/a",
            "a b",
            "a___b",
            "a..b",
            "a:%!s(<nil>)",
            "x.io:port/a",
        ];
        for image in invalid {
            assert!(parse(image).is_err(), "{image}");
        }
    }
}
