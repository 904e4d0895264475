//! Checks a provenance file: its OpenPGP signature, and the digest that it signs.

use std::path::Path;

use chartproof_gocompat::yaml;
use pgp::composed::{CleartextSignedMessage, PublicOrSecret, SignedPublicKey};
use pgp::packet::{Signature, SignatureType};
use pgp::types::{KeyDetails, Timestamp};

use crate::source::{Archive, Signer, failure};
use crate::{Error, Result};

pub(in crate::source) fn verify(archive: &Archive, keyring: &Path) -> Result<Signer> {
    let name = &archive.file_name;
    let refuse = |cause: &str| failure(format!("cannot verify {name}: {cause}"));
    let text = archive.provenance.as_ref().ok_or_else(|| refuse("it has no provenance file"))?;
    let (message, _) = CleartextSignedMessage::from_armor(&text[..])
        .map_err(|_| refuse("its provenance file is not a signed OpenPGP message"))?;
    let keys = read_keyring(keyring)?;
    let (key, standing) =
        keys.iter().find_map(|key| Some((key, check_signer(&message, key)?))).ok_or_else(|| {
            refuse(&format!(
                "its provenance file was altered, or is signed by no key in {}",
                keyring.display()
            ))
        })?;
    standing.map_err(refuse)?;

    // The chart's metadata comes first, and a YAML end marker divides it from the digests.
    let signed = message.signed_text().replace("\r\n", "\n");
    let sums =
        signed.split("\n...\n").nth(1).and_then(|sums| yaml::read(sums.as_bytes()).ok()).unwrap_or_default();
    // An archive that was pulled by digest has no name of its own.
    let own_name =
        crate::source::archive::file_name_of(&archive.chart).ok().filter(|_| name.contains("@sha256-"));
    let promised = sums.at(&["files", own_name.as_ref().unwrap_or(name)]).and_then(|digest| digest.as_str());
    let promised = promised.ok_or_else(|| refuse("its provenance file signs no file of that name"))?;
    let found = archive.digest();
    if promised != found {
        return Err(refuse(&format!(
            "its provenance file signs {}, but it is {found}",
            promised.escape_debug()
        )));
    }
    Ok(Signer {
        identities: key
            .details
            .users
            .iter()
            .map(|user| String::from_utf8_lossy(user.id.id()).into_owned())
            .collect(),
        fingerprint: key.fingerprint().as_bytes().iter().map(|byte| format!("{byte:02X}")).collect(),
    })
}

/// The keys of a binary or armoured keyring. Those of a kind that cannot be read are passed over.
fn read_keyring(path: &Path) -> Result<Vec<SignedPublicKey>> {
    let bytes = std::fs::read(path).map_err(|cause| Error::io("read the keyring", path, &cause))?;
    let keys: Vec<_> = (PublicOrSecret::from_reader_many(&bytes[..]).into_iter())
        .flat_map(|(keys, _)| keys.take(bytes.len()).flatten())
        .map(|key| match key {
            PublicOrSecret::Public(key) => key,
            PublicOrSecret::Secret(key) => key.to_public_key(),
        })
        .collect();
    if keys.is_empty() {
        return Err(Error::input(format!("{} holds no OpenPGP key", path.display()))
            .with_hint("GnuPG's .kbx files are not keyrings; make one with `gpg --export`"));
    }
    Ok(keys)
}

/// `None` unless `key` or a signing subkey of it signed the message; then, whether it may still do so.
fn check_signer(message: &CleartextSignedMessage, key: &SignedPublicKey) -> Option<Result<(), &'static str>> {
    let is_own = |signature: &&Signature| {
        signature.issuer_key_id().contains(&&key.legacy_key_id())
            || signature.issuer_fingerprint().contains(&&key.fingerprint())
    };
    let certifications = key.details.users.iter().flat_map(|user| &user.signatures);
    let latest =
        certifications.chain(&key.details.direct_signatures).filter(is_own).max_by_key(|it| it.created());
    let mut is_revoked = !key.details.revocation_signatures.is_empty();
    let mut has_expired = is_past(Some(key.created_at()), latest.and_then(key_lifetime));
    let signature = match message.verify(key) {
        Ok(signature) => signature,
        Err(_) => {
            let (subkey, signature) =
                key.public_subkeys.iter().find_map(|it| Some((it, message.verify(it).ok()?)))?;
            subkey.verify_bindings(&key.primary_key).ok()?;
            is_revoked |=
                subkey.signatures.iter().any(|it| it.typ() == Some(SignatureType::SubkeyRevocation));
            let binding = subkey.signatures.iter().max_by_key(|it| it.created());
            binding.filter(|binding| is_revoked || binding.key_flags().sign())?;
            has_expired |= is_past(Some(subkey.created_at()), binding.and_then(key_lifetime));
            signature
        }
    };
    has_expired |=
        is_past(signature.created(), signature.signature_expiration_time().and_then(|it| it.as_secs()));
    Some(match (is_revoked, has_expired) {
        (true, _) => Err("the key that signed it is revoked"),
        (_, true) => Err("its signature, or the key that made it, has expired"),
        _ => Ok(()),
    })
}

fn key_lifetime(signature: &Signature) -> Option<u32> {
    signature.key_expiration_time().and_then(|lifetime| lifetime.as_secs())
}

/// A lifetime of zero has no end.
fn is_past(created: Option<Timestamp>, seconds: Option<u32>) -> bool {
    created.zip(seconds.filter(|seconds| *seconds > 0)).is_some_and(|(created, seconds)| {
        u64::from(created.as_secs()) + u64::from(seconds) < u64::from(Timestamp::now().as_secs())
    })
}
