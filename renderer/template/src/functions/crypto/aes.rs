//! AES-256-CBC. The key is the password, cut or padded with zeros; the text starts with the IV.

use aws_lc_rs::cipher::{
    AES_256, DecryptingKey, DecryptionContext, EncryptingKey, EncryptionContext, UnboundCipherKey,
};
use aws_lc_rs::error::Unspecified;

use crate::context::Context;
use crate::error::{Fault, Result};
use crate::functions::encoding::{b64enc, decode_base64};
use crate::heap::{Str, Value};

const BLOCK: usize = 16;

fn key(password: &[u8]) -> Result<UnboundCipherKey, Unspecified> {
    let mut key = password.to_vec();
    key.resize(32, 0);
    UnboundCipherKey::new(&AES_256, &key)
}

pub fn encrypt<'h>(cx: &Context<'h>, password: Str<'h>, text: Str<'h>) -> Result<Str<'h>> {
    if text.is_empty() {
        return Ok(text);
    }
    let mut iv = [0; BLOCK];
    cx.random("encryptAES", &[Value::Str(password), Value::Str(text)])?.fill(&mut iv)?;
    let padding = BLOCK - text.len() % BLOCK;
    let mut message = [&iv, text, &[padding as u8; BLOCK][..padding]].concat();
    key(password)
        .and_then(EncryptingKey::cbc)
        .and_then(|key| key.less_safe_encrypt(&mut message[BLOCK..], EncryptionContext::Iv128(iv.into())))
        .map_err(|_| Fault::new("encryption failed"))?;
    b64enc(cx, &message)
}

/// Helm believes the last byte about the padding, so a wrong password may give garbage, not an error.
pub fn decrypt(password: Str<'_>, text: Str<'_>) -> Result<Vec<u8>> {
    if text.is_empty() {
        return Ok(Vec::new());
    }
    let mut message =
        decode_base64(text).map_err(|at| Fault::new(format!("illegal base64 data at input byte {at}")))?;
    let plain = message.split_first_chunk_mut::<BLOCK>().and_then(|(iv, blocks)| {
        let key = key(password).and_then(DecryptingKey::cbc).ok()?;
        let plain = key.decrypt(blocks, DecryptionContext::Iv128((*iv).into())).ok()?;
        Some(plain[..plain.len().checked_sub((*plain.last()?).into())?].to_vec())
    });
    plain.ok_or_else(|| Fault::new("the text is damaged, or the password is wrong"))
}
