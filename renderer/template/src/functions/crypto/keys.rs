//! Private keys: made, read, and written in the forms that Helm writes.

use aws_lc_rs::encoding::AsBigEndian;
use aws_lc_rs::rand::SystemRandom;
use aws_lc_rs::rsa::KeySize;
use aws_lc_rs::signature::{self, EcdsaKeyPair, EcdsaSigningAlgorithm, Ed25519KeyPair, KeyPair, RsaKeyPair};
use num_bigint_dig::BigUint;
use yasna::models::ObjectIdentifier;
use yasna::{DERWriter, Tag};

use super::pem::{self, Block};
use super::{SLOW_WORK, dsa, rsa};
use crate::context::Context;
use crate::error::{Fault, Result};
use crate::heap::{Str, Value};

pub const RSA_LABEL: &str = "RSA PRIVATE KEY";
const EC_LABEL: &str = "EC PRIVATE KEY";
const DSA_LABEL: &str = "DSA PRIVATE KEY";
const PKCS8_LABEL: &str = "PRIVATE KEY";

const RSA: &[u64] = &[1, 2, 840, 113_549, 1, 1, 1];
const SHA256_WITH_RSA: &[u64] = &[1, 2, 840, 113_549, 1, 1, 11];
const EC: &[u64] = &[1, 2, 840, 10_045, 2, 1];
const ED25519: &[u64] = &[1, 3, 101, 112];

pub struct Curve {
    id: &'static [u64],
    signature_id: &'static [u64],
    signing: &'static EcdsaSigningAlgorithm,
}

/// P-256, P-384 and P-521, each with the hash that Go pairs it with.
static CURVES: [Curve; 3] = [
    Curve {
        id: &[1, 2, 840, 10_045, 3, 1, 7],
        signature_id: &[1, 2, 840, 10_045, 4, 3, 2],
        signing: &signature::ECDSA_P256_SHA256_ASN1_SIGNING,
    },
    Curve {
        id: &[1, 3, 132, 0, 34],
        signature_id: &[1, 2, 840, 10_045, 4, 3, 3],
        signing: &signature::ECDSA_P384_SHA384_ASN1_SIGNING,
    },
    Curve {
        id: &[1, 3, 132, 0, 35],
        signature_id: &[1, 2, 840, 10_045, 4, 3, 4],
        signing: &signature::ECDSA_P521_SHA512_ASN1_SIGNING,
    },
];

/// A key that can stand in a certificate.
pub enum Key {
    /// The private and the public key, as PKCS #1.
    Rsa(Vec<u8>, Vec<u8>),
    Ecdsa(&'static Curve, EcdsaKeyPair),
    Ed25519(Ed25519KeyPair),
}

pub fn gen_private_key<'h>(cx: &Context<'h>, kind: Str<'h>) -> Result<Vec<u8>> {
    let (label, usual_len) = match kind {
        b"" | b"rsa" => (RSA_LABEL, 2349),
        b"dsa" => (DSA_LABEL, 858),
        b"ecdsa" => (EC_LABEL, 121),
        b"ed25519" => (PKCS8_LABEL, 48),
        _ => return Ok([b"Unknown type ", kind].concat()),
    };
    let mut random = cx.random("genPrivateKey", &[Value::Str(kind)])?;
    let text = match label {
        _ if cx.is_seeded() => pem::stand_in(&mut random, label, usual_len)?,
        RSA_LABEL => Key::of_pkcs8(rsa::new_key(cx, KeySize::Rsa4096)?)?.to_pem()?,
        DSA_LABEL => pem::encode(label, &dsa::generate(cx, &mut random, 256, 32)?),
        EC_LABEL => {
            Key::Ecdsa(&CURVES[0], EcdsaKeyPair::generate(CURVES[0].signing).map_err(failed)?).to_pem()?
        }
        _ => Key::Ed25519(Ed25519KeyPair::generate().map_err(failed)?).to_pem()?,
    };
    Ok(text.into_bytes())
}

fn failed(_: aws_lc_rs::error::Unspecified) -> Fault {
    Fault::new("the cryptographic library failed")
}

pub fn write_id(der: DERWriter<'_>, id: &[u64]) {
    der.write_oid(&ObjectIdentifier::from_slice(id));
}

/// A DER sequence of the version 0 and `numbers`, which is the form of DSA keys.
pub fn versioned_numbers(numbers: &[BigUint]) -> Vec<u8> {
    yasna::construct_der(|der| {
        der.write_sequence(|der| {
            der.next().write_u8(0);
            numbers.iter().for_each(|number| der.next().write_bigint_bytes(&number.to_bytes_be(), true));
        });
    })
}

/// The items of a DER sequence, each still encoded.
fn items(der: &[u8]) -> Option<Vec<Vec<u8>>> {
    yasna::parse_der(der, |der| der.collect_sequence_of(|item| item.read_der())).ok()
}

/// Whether the block is a DSA key, which Helm reads but cannot certify.
pub fn is_dsa(block: &Block) -> bool {
    block.label == DSA_LABEL && items(&block.bytes).is_some_and(|items| items.len() >= 6)
}

impl Key {
    pub fn of_pkcs8(bytes: Vec<u8>) -> Result<Key> {
        Key::read(&Block { label: PKCS8_LABEL.to_owned(), bytes })
    }

    pub fn read(block: &Block) -> Result<Key> {
        let key = match &*block.label {
            RSA_LABEL => Key::from_pkcs1(&block.bytes),
            EC_LABEL => Key::from_ec(&block.bytes),
            PKCS8_LABEL => Key::from_pkcs8(&block.bytes),
            _ => return Err(Fault::new("the PEM block is not an RSA, EC or PKCS #8 private key")),
        };
        key.ok_or_else(|| Fault::new("the private key is malformed, or of an unsupported kind"))
    }

    fn from_pkcs8(der: &[u8]) -> Option<Key> {
        let [_, algorithm, key, ..] = &*items(der)? else { return None };
        let algorithm = yasna::parse_der(items(algorithm)?.first()?, |der| der.read_oid()).ok()?;
        match &**algorithm.components() {
            RSA => Key::from_pkcs1(&yasna::parse_der(key, |der| der.read_bytes()).ok()?),
            EC => Key::from_ec(der),
            ED25519 => Ed25519KeyPair::from_pkcs8(der).ok().map(Key::Ed25519),
            _ => None,
        }
    }

    fn from_pkcs1(der: &[u8]) -> Option<Key> {
        let [_, modulus, exponent, _, _, _, ..] = &*items(der)? else { return None };
        let public = yasna::construct_der(|der| {
            der.write_sequence(|der| {
                [modulus, exponent].iter().for_each(|number| der.next().write_der(number))
            });
        });
        Some(Key::Rsa(der.to_vec(), public))
    }

    fn from_ec(der: &[u8]) -> Option<Key> {
        CURVES.iter().find_map(|curve| {
            Some(Key::Ecdsa(curve, EcdsaKeyPair::from_private_key_der(curve.signing, der).ok()?))
        })
    }

    pub fn to_pem(&self) -> Result<String> {
        Ok(match self {
            Key::Rsa(private, _) => pem::encode(RSA_LABEL, private),
            Key::Ecdsa(curve, pair) => {
                let scalar = pair.private_key().as_be_bytes().map_err(failed)?;
                let der = yasna::construct_der(|der| {
                    der.write_sequence(|der| {
                        der.next().write_u8(1);
                        der.next().write_bytes(scalar.as_ref());
                        der.next().write_tagged(Tag::context(0), |der| write_id(der, curve.id));
                        der.next().write_tagged(Tag::context(1), |der| write_bits(der, self.public()));
                    });
                });
                pem::encode(EC_LABEL, &der)
            }
            Key::Ed25519(pair) => pem::encode(PKCS8_LABEL, pair.to_pkcs8v1().map_err(failed)?.as_ref()),
        })
    }

    /// The bits of a certificate's `subjectPublicKey`.
    pub fn public(&self) -> &[u8] {
        match self {
            Key::Rsa(_, public) => public,
            Key::Ecdsa(_, pair) => pair.public_key().as_ref(),
            Key::Ed25519(pair) => pair.public_key().as_ref(),
        }
    }

    /// Writes the `AlgorithmIdentifier` of the key, or of its signatures.
    pub fn write_algorithm(&self, der: DERWriter<'_>, of_signature: bool) {
        der.write_sequence(|der| match self {
            Key::Rsa(..) => {
                write_id(der.next(), if of_signature { SHA256_WITH_RSA } else { RSA });
                der.next().write_null();
            }
            Key::Ecdsa(curve, _) if of_signature => write_id(der.next(), curve.signature_id),
            Key::Ecdsa(curve, _) => [EC, curve.id].iter().for_each(|id| write_id(der.next(), id)),
            Key::Ed25519(_) => write_id(der.next(), ED25519),
        });
    }

    pub fn sign(&self, cx: &Context<'_>, message: &[u8]) -> Result<Vec<u8>> {
        cx.spend(SLOW_WORK)?;
        let random = SystemRandom::new();
        Ok(match self {
            Key::Rsa(private, _) => {
                let pair = RsaKeyPair::from_der(private)
                    .map_err(|_| Fault::new("the signing key is not a valid RSA key of 2048 to 8192 bits"))?;
                let mut signature = vec![0; pair.public_modulus_len()];
                pair.sign(&signature::RSA_PKCS1_SHA256, &random, message, &mut signature).map_err(failed)?;
                signature
            }
            Key::Ecdsa(_, pair) => pair.sign(&random, message).map_err(failed)?.as_ref().to_vec(),
            Key::Ed25519(pair) => pair.sign(message).as_ref().to_vec(),
        })
    }
}

pub fn write_bits(der: DERWriter<'_>, bytes: &[u8]) {
    der.write_bitvec_bytes(bytes, bytes.len() * 8);
}
