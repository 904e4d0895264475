//! Password hashes, and passwords derived by the Master Password algorithm.

use base64::Engine;
use base64::engine::{GeneralPurpose, general_purpose::NO_PAD};
use hmac::{Hmac, KeyInit, Mac};
use sha2::Sha256;

use super::SLOW_WORK;
use crate::context::Context;
use crate::error::{Fault, Result};
use crate::heap::{Str, Value};

const BCRYPT_COST: u32 = 10;

/// Helm's hashing functions do not fail: their result is the error's text.
pub fn bcrypt<'h>(cx: &Context<'h>, password: Str<'h>) -> Result<String> {
    if password.len() > 72 {
        return Ok(
            "failed to encrypt string with bcrypt: bcrypt: password length exceeds 72 bytes".to_owned()
        );
    }
    let mut random = cx.random("bcrypt", &[Value::Str(password)])?;
    if cx.is_seeded() {
        let mut noise = [0; 40];
        random.fill(&mut noise)?;
        let noise = GeneralPurpose::new(&base64::alphabet::BCRYPT, NO_PAD).encode(noise);
        return Ok(format!("$2a${BCRYPT_COST}${}", &noise[..53]));
    }
    cx.spend(SLOW_WORK)?;
    let mut salt = [0; 16];
    random.fill(&mut salt)?;
    let hash =
        bcrypt::hash_with_salt(password, BCRYPT_COST, salt).map_err(|error| Fault::new(error.to_string()))?;
    Ok(hash.format_for_version(bcrypt::Version::TwoA))
}

pub fn htpasswd<'h>(cx: &Context<'h>, user: Str<'h>, password: Str<'h>) -> Result<Vec<u8>> {
    if user.contains(&b':') {
        return Ok([b"invalid username: ", user].concat());
    }
    Ok([user, b":", bcrypt(cx, password)?.as_bytes()].concat())
}

/// The algorithm's patterns for each type of password; a letter stands for a class of characters.
fn patterns(kind: &[u8]) -> Option<&'static str> {
    Some(match kind {
        b"maximum" => "anoxxxxxxxxxxxxxxxxx axxxxxxxxxxxxxxxxxno",
        b"long" => {
            "CvcvnoCvcvCvcv CvcvCvcvnoCvcv CvcvCvcvCvcvno CvccnoCvcvCvcv CvccCvcvnoCvcv CvccCvcvCvcvno \
             CvcvnoCvccCvcv CvcvCvccnoCvcv CvcvCvccCvcvno CvcvnoCvcvCvcc CvcvCvcvnoCvcc CvcvCvcvCvccno \
             CvccnoCvccCvcv CvccCvccnoCvcv CvccCvccCvcvno CvcvnoCvccCvcc CvcvCvccnoCvcc CvcvCvccCvccno \
             CvccnoCvcvCvcc CvccCvcvnoCvcc CvccCvcvCvccno"
        }
        b"medium" => "CvcnoCvc CvcCvcno",
        b"short" => "Cvcn",
        b"basic" => "aaanaaan aannaaan aaannaaa",
        b"pin" => "nnnn",
        _ => return None,
    })
}

fn characters(class: u8) -> &'static [u8] {
    match class {
        b'C' => b"BCDFGHJKLMNPQRSTVWXYZ",
        b'v' => b"aeiou",
        b'c' => b"bcdfghjklmnpqrstvwxyz",
        b'a' => b"AEIOUaeiouBCDFGHJKLMNPQRSTVWXYZbcdfghjklmnpqrstvwxyz",
        b'n' => b"0123456789",
        b'o' => b"@&%?,=[]_:-+*$#!'^~;()/.",
        _ => b"AEIOUaeiouBCDFGHJKLMNPQRSTVWXYZbcdfghjklmnpqrstvwxyz0123456789!@#$%^&*()",
    }
}

/// The slow half of a derivation, which all sites of one user share.
struct MasterKey([u8; 64]);

fn scoped(name: &[u8]) -> Vec<u8> {
    [&b"com.lyndir.masterpassword"[..], &(name.len() as u32).to_be_bytes(), name].concat()
}

pub fn derive_password(
    cx: &Context<'_>,
    counter: u32,
    kind: Str<'_>,
    password: Str<'_>,
    user: Str<'_>,
    site: Str<'_>,
) -> Result<Vec<u8>> {
    fn failed(error: impl std::fmt::Display) -> Fault {
        Fault::new(format!("failed to derive password: {error}"))
    }
    let Some(patterns) = patterns(kind) else {
        return Ok([b"cannot find password template ", kind].concat());
    };
    let salt = scoped(user);
    // The cache outlives the render, so its key is a digest and not the password.
    let digest = <Sha256 as sha2::Digest>::digest([&salt, password].concat());
    let master = cx.cached(&digest, || {
        cx.spend(SLOW_WORK)?;
        let mut key = [0; 64];
        scrypt::scrypt(password, &salt, &scrypt::Params::new(15, 8, 2).map_err(failed)?, &mut key)
            .map_err(failed)?;
        Ok((MasterKey(key), key.len()))
    })?;
    let mac = Hmac::<Sha256>::new_from_slice(&master.0).map_err(failed)?;
    let seed = mac.chain_update(scoped(site)).chain_update(counter.to_be_bytes()).finalize().into_bytes();
    let patterns: Vec<&str> = patterns.split(' ').collect();
    let classes = patterns[usize::from(seed[0]) % patterns.len()].bytes().map(characters);
    Ok(classes.zip(&seed[1..]).map(|(class, &byte)| class[usize::from(byte) % class.len()]).collect())
}
