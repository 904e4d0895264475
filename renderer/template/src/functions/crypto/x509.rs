//! X.509 certificates, field for field as Go writes them. A certificate builder would re-encode the
//! issuer's name, which must stay byte for byte the subject of the CA.

use std::net::IpAddr;

use chartproof_gocompat::time::Time;
use sha1::Sha1;
use sha2::{Digest, Sha256};
use x509_parser::extensions::{GeneralName, ParsedExtension};
use yasna::models::TaggedDerValue;
use yasna::{DERWriter, DERWriterSeq, Tag, tags};

use super::keys::{Key, write_bits, write_id};
use crate::context::Context;
use crate::error::{Fault, Result};

const COMMON_NAME: &[u64] = &[2, 5, 4, 3];
const SERVER_AUTH: &[u64] = &[1, 3, 6, 1, 5, 5, 7, 3, 1];
const CLIENT_AUTH: &[u64] = &[1, 3, 6, 1, 5, 5, 7, 3, 2];

/// The extensions, by their number under 2.5.29.
#[derive(Clone, Copy)]
enum Extension {
    SubjectKeyId = 14,
    KeyUsage = 15,
    AlternativeNames = 17,
    BasicConstraints = 19,
    AuthorityKeyId = 35,
    ExtendedKeyUsage = 37,
}

/// What a certificate says of its holder.
#[derive(Clone)]
pub struct Subject<'a> {
    pub name: &'a str,
    pub hosts: Vec<&'a [u8]>,
    pub addresses: Vec<IpAddr>,
    pub is_ca: bool,
    pub not_before: Time,
    pub not_after: Time,
}

/// What signing needs of a CA's certificate.
pub struct Issuer {
    name: Vec<u8>,
    key_id: Option<Vec<u8>>,
    pub public_key: Vec<u8>,
}

impl Issuer {
    pub fn read(der: &[u8]) -> Result<Issuer> {
        let Ok(([], certificate)) = x509_parser::parse_x509_certificate(der) else {
            return Err(Fault::new("the certificate is malformed"));
        };
        let key_id =
            certificate.extensions().iter().find_map(|extension| match extension.parsed_extension() {
                ParsedExtension::SubjectKeyIdentifier(id) => Some(id.0.to_vec()),
                _ => None,
            });
        let public_key = certificate.public_key().subject_public_key.data.to_vec();
        Ok(Issuer { name: certificate.subject().as_raw().to_vec(), key_id, public_key })
    }
}

/// What a certificate was asked for, as far as it tells.
#[derive(Debug)]
pub struct CertificateNames {
    /// The holder's common name.
    pub name: String,
    /// The alternative names that are hosts.
    pub hosts: Vec<String>,
    /// Those that are addresses.
    pub addresses: Vec<IpAddr>,
    /// How long it is valid.
    pub days: i64,
}

impl CertificateNames {
    /// Reads a certificate's DER.
    pub fn read(der: &[u8]) -> Option<Self> {
        let (_, certificate) = x509_parser::parse_x509_certificate(der).ok()?;
        let name = certificate.subject().iter_common_name().next().and_then(|name| name.as_str().ok());
        let (mut hosts, mut addresses) = (Vec::new(), Vec::new());
        for other in
            certificate.subject_alternative_name().ok()?.iter().flat_map(|it| &it.value.general_names)
        {
            match *other {
                GeneralName::DNSName(host) => hosts.push(host.to_owned()),
                GeneralName::IPAddress(bytes) => {
                    let short = <[u8; 4]>::try_from(bytes).map(IpAddr::from);
                    addresses.extend(short.or_else(|_| <[u8; 16]>::try_from(bytes).map(IpAddr::from)));
                }
                _ => {}
            }
        }
        let validity = certificate.validity();
        let seconds = validity.not_after.timestamp() - validity.not_before.timestamp();
        Some(CertificateNames {
            name: name.unwrap_or_default().into(),
            hosts,
            addresses,
            days: (seconds + 43_200) / 86_400,
        })
    }
}

/// The certificate of `subject` and `key`, signed by `issuer` or else by itself.
pub fn issue(
    cx: &Context<'_>,
    subject: &Subject<'_>,
    key: &Key,
    serial: &[u8],
    issuer: Option<(&Issuer, &Key)>,
) -> Result<Vec<u8>> {
    let name = yasna::construct_der(|der| write_name(der, subject.name));
    let (issuer_name, signer) = issuer.map_or((&name, key), |(issuer, key)| (&issuer.name, key));
    let authority_id =
        issuer.and_then(|(issuer, _)| issuer.key_id.as_deref()).filter(|_| *issuer_name != name);
    let key_id = subject.is_ca.then(|| match cx.minor().sha256_key_ids {
        true => Sha256::digest(key.public())[..20].to_vec(),
        false => Sha1::digest(key.public()).to_vec(),
    });
    let body = yasna::construct_der(|der| {
        der.write_sequence(|der| {
            der.next().write_tagged(Tag::context(0), |der| der.write_u8(2));
            der.next().write_bigint_bytes(serial, true);
            signer.write_algorithm(der.next(), true);
            der.next().write_der(issuer_name);
            der.next().write_sequence(|der| {
                write_time(der.next(), &subject.not_before);
                write_time(der.next(), &subject.not_after);
            });
            der.next().write_der(&name);
            der.next().write_sequence(|der| {
                key.write_algorithm(der.next(), false);
                write_bits(der.next(), key.public());
            });
            der.next().write_tagged(Tag::context(3), |der| {
                der.write_sequence(|der| write_extensions(der, subject, key_id.as_deref(), authority_id));
            });
        });
    });
    let signature = signer.sign(cx, &body)?;
    Ok(yasna::construct_der(|der| {
        der.write_sequence(|der| {
            der.next().write_der(&body);
            signer.write_algorithm(der.next(), true);
            write_bits(der.next(), &signature);
        });
    }))
}

fn write_primitive(der: DERWriter<'_>, tag: Tag, bytes: &[u8]) {
    der.write_tagged_der(&TaggedDerValue::from_tag_and_bytes(tag, bytes.to_vec()));
}

fn write_name(der: DERWriter<'_>, name: &str) {
    let printable = name.bytes().all(|byte| byte.is_ascii_alphanumeric() || b" '()+,-./:=?".contains(&byte));
    let tag = if printable { tags::TAG_PRINTABLESTRING } else { tags::TAG_UTF8STRING };
    der.write_sequence(|der| {
        if !name.is_empty() {
            der.next().write_set(|der| {
                der.next().write_sequence(|der| {
                    write_id(der.next(), COMMON_NAME);
                    write_primitive(der.next(), tag, name.as_bytes());
                });
            });
        }
    });
}

fn write_time(der: DERWriter<'_>, time: &Time) {
    let mut text = Vec::new();
    time.format(&mut text, b"20060102150405Z");
    match time.civil().year {
        1950..2050 => write_primitive(der, tags::TAG_UTCTIME, &text[2..]),
        _ => write_primitive(der, tags::TAG_GENERALIZEDTIME, &text),
    }
}

fn write_extensions(
    der: &mut DERWriterSeq<'_>,
    subject: &Subject<'_>,
    key_id: Option<&[u8]>,
    authority_id: Option<&[u8]>,
) {
    let mut add = |extension: Extension, critical: bool, write: &dyn Fn(DERWriter<'_>)| {
        der.next().write_sequence(|der| {
            write_id(der.next(), &[2, 5, 29, extension as u64]);
            if critical {
                der.next().write_bool(true);
            }
            der.next().write_bytes(&yasna::construct_der(write));
        });
    };
    // Digital signature and key encipherment; for a CA also certificate signing.
    let (usage, usage_bits) = if subject.is_ca { (0b1010_0100, 6) } else { (0b1010_0000, 3) };
    add(Extension::KeyUsage, true, &|der| der.write_bitvec_bytes(&[usage], usage_bits));
    add(Extension::ExtendedKeyUsage, false, &|der| {
        der.write_sequence(|der| [SERVER_AUTH, CLIENT_AUTH].iter().for_each(|id| write_id(der.next(), id)));
    });
    add(Extension::BasicConstraints, true, &|der| {
        der.write_sequence(|der| _ = subject.is_ca.then(|| der.next().write_bool(true)));
    });
    if let Some(id) = key_id {
        add(Extension::SubjectKeyId, false, &|der| der.write_bytes(id));
    }
    if let Some(id) = authority_id {
        add(Extension::AuthorityKeyId, false, &|der| {
            der.write_sequence(|der| write_primitive(der.next(), Tag::context(0), id))
        });
    }
    if !subject.hosts.is_empty() || !subject.addresses.is_empty() {
        add(Extension::AlternativeNames, subject.name.is_empty(), &|der| {
            der.write_sequence(|der| {
                subject.hosts.iter().for_each(|host| write_primitive(der.next(), Tag::context(2), host));
                for address in &subject.addresses {
                    match address.to_canonical() {
                        IpAddr::V4(address) => {
                            write_primitive(der.next(), Tag::context(7), &address.octets())
                        }
                        IpAddr::V6(address) => {
                            write_primitive(der.next(), Tag::context(7), &address.octets())
                        }
                    }
                }
            });
        });
    }
}
