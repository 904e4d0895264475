//! The forms of names, keys and addresses.

use std::net::IpAddr;

use chartproof_gocompat::url::Url;

/// A form that a string must have.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Syntax {
    /// One part of a host's name, by RFC 1123.
    DnsLabel,
    /// The same by RFC 1035, which wants a letter first.
    LetterLabel,
    Subdomain,
    /// A subdomain that may start with `*.`.
    Host,
    /// The key of a label: a name after an optional subdomain and slash.
    QualifiedName,
    LabelValue,
    PortName,
    /// A key of a ConfigMap or a Secret.
    ConfigKey,
    /// The name of a variable, up to Kubernetes 1.31.
    StrictVariable,
    Variable,
    HeaderName,
    /// Anything that can be a part of a URL's path.
    PathSegment,
    /// A path that stays below where it starts.
    RelativePath,
    /// A path without `..`.
    ForwardPath,
    /// A subdomain, a slash and a path.
    DomainPath,
    Ip,
    Cidr,
    Percent,
}

impl Syntax {
    /// What is wrong with `text`, as the rest of a sentence that starts with it.
    pub fn fault(self, text: &str) -> Option<String> {
        let longest = match self {
            Syntax::PortName => 15,
            Syntax::DnsLabel | Syntax::LetterLabel | Syntax::LabelValue => 63,
            Syntax::Subdomain | Syntax::Host | Syntax::ConfigKey => 253,
            _ => usize::MAX,
        };
        if text.len() > longest {
            Some(format!("has {} characters, and the limit is {longest}", text.len()))
        } else {
            (!self.has_form(text)).then(|| self.demand().into())
        }
    }

    pub fn allows(self, text: &str) -> bool {
        self.fault(text).is_none()
    }

    fn has_form(self, text: &str) -> bool {
        let made_of = |others: &[u8]| {
            !text.is_empty()
                && text.bytes().all(|byte| byte.is_ascii_alphanumeric() || others.contains(&byte))
        };
        let is_no_directory = || text != "." && !text.starts_with("..");
        match self {
            Syntax::DnsLabel => is_label(text),
            Syntax::LetterLabel => is_label(text) && text.starts_with(char::is_alphabetic),
            Syntax::Subdomain => text.split('.').all(is_label),
            Syntax::Host => Syntax::Subdomain.has_form(text.strip_prefix("*.").unwrap_or(text)),
            Syntax::QualifiedName => {
                let (prefix, name) = text.split_once('/').unwrap_or(("a", text));
                Syntax::Subdomain.allows(prefix) && !name.is_empty() && Syntax::LabelValue.allows(name)
            }
            Syntax::LabelValue => {
                text.is_empty() || made_of(b"-_.") && text.trim_matches(['-', '_', '.']).len() == text.len()
            }
            Syntax::PortName => is_label(text) && text.contains(char::is_alphabetic) && !text.contains("--"),
            Syntax::ConfigKey => made_of(b"-_.") && is_no_directory(),
            Syntax::StrictVariable => {
                made_of(b"-_.") && is_no_directory() && !text.starts_with(char::is_numeric)
            }
            Syntax::Variable => {
                !text.is_empty() && text.bytes().all(|it| matches!(it, b' '..=b'~') && it != b'=')
            }
            Syntax::HeaderName => made_of(b"-"),
            Syntax::PathSegment => !matches!(text, "." | "..") && !text.contains(['/', '%']),
            Syntax::RelativePath => !text.starts_with('/') && Syntax::ForwardPath.has_form(text),
            Syntax::ForwardPath => text.split('/').all(|part| part != ".."),
            Syntax::DomainPath => {
                made_of(b"/-._~%!$&'()*+,;=:")
                    && text
                        .split_once('/')
                        .is_some_and(|(host, path)| Syntax::Subdomain.allows(host) && !path.is_empty())
            }
            Syntax::Ip => ip(text).is_some(),
            Syntax::Cidr => cidr(text).is_some(),
            Syntax::Percent => text.strip_suffix('%').is_some_and(is_digits),
        }
    }

    fn demand(self) -> &'static str {
        match self {
            Syntax::DnsLabel => "may have only lower-case letters and digits, with '-' between them",
            Syntax::LetterLabel => {
                "must start with a letter, and may have only lower-case letters and digits, with '-' between them"
            }
            Syntax::Subdomain => "may have only lower-case letters and digits, with '-' or '.' between them",
            Syntax::Host => "is not a host name in lower case, with or without a leading '*.'",
            Syntax::QualifiedName => {
                "is not a name of up to 63 letters and digits with '-', '_' or '.' between them, \
                 after an optional domain and '/'"
            }
            Syntax::LabelValue => "may have only letters and digits, with '-', '_' or '.' between them",
            Syntax::PortName => {
                "is not a port's name, which has lower-case letters, digits and single '-' between them, \
                 and at least one letter"
            }
            Syntax::ConfigKey => {
                "is not a key, which has only letters, digits, '-', '_' and '.', and no leading '..'"
            }
            Syntax::StrictVariable => "may have only letters, digits, '-', '_' and '.', and no digit first",
            Syntax::Variable => "may have only printable ASCII characters other than '='",
            Syntax::HeaderName => "is not a header's name, which has only letters, digits and '-'",
            Syntax::PathSegment => "cannot be '.' or '..', or have '/' or '%' in it",
            Syntax::RelativePath => "must be a relative path without '..'",
            Syntax::ForwardPath => "must be a path without '..'",
            Syntax::DomainPath => "must be a domain and a path, such as example.com/name",
            Syntax::Ip => "is not an IP address",
            Syntax::Cidr => "is not a range of addresses, such as 10.0.0.0/8",
            Syntax::Percent => "is a string, so it must be a percentage such as 25%",
        }
    }
}

fn is_label(text: &str) -> bool {
    let allowed = text.bytes().all(|byte| matches!(byte, b'a'..=b'z' | b'0'..=b'9' | b'-'));
    allowed && !text.is_empty() && !text.starts_with('-') && !text.ends_with('-')
}

pub fn is_digits(text: &str) -> bool {
    !text.is_empty() && text.bytes().all(|byte| byte.is_ascii_digit())
}

/// The digits that `text` starts with, and the rest.
pub fn split_digits(text: &str) -> (&str, &str) {
    text.split_at(text.bytes().take_while(u8::is_ascii_digit).count())
}

/// Whether `text` can follow the method in an HTTP request: a whole URL, or a path from the root.
pub fn is_request_uri(text: &str) -> bool {
    // A request has no fragment, and a path that starts with two slashes has no host.
    let mut escaped = text.replace('#', "%23");
    if text.starts_with('/') {
        escaped.insert_str(0, "http://host");
    }
    text == "*" || Url::parse(escaped.as_bytes(), false).is_ok_and(|url| !url.scheme.is_empty())
}

/// Kubernetes still reads the leading zeros that Go and Rust refuse.
pub fn ip(text: &str) -> Option<IpAddr> {
    text.parse().ok().or_else(|| {
        let parts = text.split('.').map(|part| part.parse().ok().filter(|_| is_digits(part)));
        <[u8; 4]>::try_from(parts.collect::<Option<Vec<u8>>>()?).ok().map(IpAddr::from)
    })
}

/// An address, and the length of its prefix.
pub fn cidr(text: &str) -> Option<(IpAddr, u32)> {
    let (address, digits) = text.split_once('/')?;
    let (address, length) = (ip(address)?, digits.parse().ok()?);
    (is_digits(digits) && length <= if address.is_ipv4() { 32 } else { 128 }).then_some((address, length))
}

/// Base64 as Go reads it: padded, with any line breaks, and with any bits left over.
pub fn base64_bytes(text: &str) -> Option<Vec<u8>> {
    use base64::engine::{Engine, GeneralPurpose, GeneralPurposeConfig};
    const GO: GeneralPurpose = GeneralPurpose::new(
        &base64::alphabet::STANDARD,
        GeneralPurposeConfig::new().with_decode_allow_trailing_bits(true),
    );
    GO.decode(text).or_else(|_| GO.decode(text.replace(['\r', '\n'], ""))).ok()
}

/// Whether `text` is a time by RFC 3339.
pub fn is_timestamp(text: &str) -> bool {
    use chartproof_gocompat::time::{Time, Zone};
    Time::parse(b"2006-01-02T15:04:05Z07:00", text.as_bytes(), &Zone::Utc).is_ok()
}
