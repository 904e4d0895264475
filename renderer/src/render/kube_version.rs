//! The Kubernetes version that a user or a tool passes to Helm.

use chartproof_gocompat::semver;
use chartproof_template::KubeVersion;

use crate::base::dialect::KubeVersions;
use crate::{Error, Result};

/// Reads a version as `--kube-version` does: two or more numbers, and then anything at all.
pub(crate) fn parse(text: &str, reading: KubeVersions) -> Result<KubeVersion> {
    let invalid = || {
        Error::input(format!("{text:?} is not a Kubernetes version")).with_hint("write it as 1.34 or v1.34.2")
    };
    if reading == KubeVersions::Semantic {
        let version = semver::Version::parse(text).map_err(|_| invalid())?;
        let (major, minor) = (version.major.to_string(), version.minor.to_string());
        return Ok(KubeVersion { version: format!("v{version}"), major, minor, printed: None });
    }
    let trimmed = text.trim_start();
    let unprefixed = trimmed.strip_prefix('v').unwrap_or(trimmed);
    let mut numbers = Vec::new();
    for part in unprefixed.split('.') {
        let digits = part.bytes().take_while(u8::is_ascii_digit).count();
        if digits > 0 {
            numbers.push(part[..digits].parse::<u64>().map_err(|_| invalid())?.to_string());
        }
        if digits == 0 || digits < part.len() {
            break;
        }
    }
    // Only the first number may not have a leading zero.
    if numbers.len() < 2 || !unprefixed.starts_with(&format!("{}.", numbers[0])) {
        return Err(invalid());
    }
    let plain = format!("v{}", numbers.join("."));
    let (major, minor) = (numbers[0].clone(), numbers[1].clone());
    Ok(if reading == KubeVersions::Verbatim {
        let version = if text.starts_with('v') { text.to_owned() } else { format!("v{text}") };
        KubeVersion { version, major, minor, printed: Some(plain) }
    } else {
        KubeVersion { version: plain, major, minor, printed: None }
    })
}
