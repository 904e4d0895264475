//! Keys, certificates, password hashes and AES.
//!
//! A seeded render makes none of the slow ones. It gets stand-ins: see [`pem::stand_in`].

mod aes;
mod certificates;
mod dsa;
mod keys;
mod orders;
mod passwords;
mod pem;
mod rsa;
mod x509;

use crate::call::functions;
pub use certificates::Certificate;
pub use orders::{Orders, SIGNING_FUNCTION};
pub use rsa::RsaKeys;
pub use x509::CertificateNames;

functions! {
    pub fn lookup {
        "genPrivateKey" => keys::gen_private_key,
        "genCA" => |cx, name, days| certificates::authority(cx, name, days, None),
        "genCAWithKey" => |cx, name, days, key| certificates::authority(cx, name, days, Some(key)),
        "genSelfSignedCert" => |cx, name, ips, hosts, days| certificates::leaf(cx, name, ips, hosts, days, None, None),
        "genSelfSignedCertWithKey" =>
            |cx, name, ips, hosts, days, key| certificates::leaf(cx, name, ips, hosts, days, None, Some(key)),
        "genSignedCert" =>
            |cx, name, ips, hosts, days, ca| certificates::leaf(cx, name, ips, hosts, days, Some(ca), None),
        "genSignedCertWithKey" =>
            |cx, name, ips, hosts, days, ca, key| certificates::leaf(cx, name, ips, hosts, days, Some(ca), Some(key)),
        "buildCustomCert" => certificates::build_custom,
        "encryptAES" => aes::encrypt,
        "decryptAES" => aes::decrypt,
        "bcrypt" => passwords::bcrypt,
        "htpasswd" => passwords::htpasswd,
        "derivePassword" => passwords::derive_password,
    }
}

/// The steps that one key or password hash counts for. It is enough to make the render look at its clock.
const SLOW_WORK: u64 = 10_000;

#[cfg(test)]
mod tests;
