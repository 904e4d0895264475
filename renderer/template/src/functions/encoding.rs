//! Base 64, base 32 and checksums.

use base64::Engine;
use base64::prelude::BASE64_STANDARD;
use data_encoding::{BASE32, HEXLOWER};
use sha1::Sha1;
use sha2::{Digest, Sha256, Sha512};

use crate::call::functions;
use crate::context::Context;
use crate::error::Result;
use crate::heap::Str;

functions! {
    pub fn lookup {
        "b64enc" => b64enc,
        "b64dec" => |text| decode_base64(text).unwrap_or_else(|at| complaint("base64", at)),
        "b32enc" => |text| BASE32.encode(text),
        "b32dec" => |text| decode_base32(text).unwrap_or_else(|at| complaint("base32", at)),
        "sha1sum" => checksum::<Sha1>,
        "sha256sum" => checksum::<Sha256>,
        "sha512sum" => checksum::<Sha512>,
        "adler32sum" => adler32sum,
    }
}

pub fn b64enc<'h>(cx: &Context<'h>, text: &[u8]) -> Result<Str<'h>> {
    cx.heap.filled_string(text.len().div_ceil(3) * 4, b'=', |out| _ = BASE64_STANDARD.encode_slice(text, out))
}

/// Helm's decoders do not fail: their result is the error's text.
fn complaint(encoding: &str, at: usize) -> Vec<u8> {
    format!("illegal {encoding} data at input byte {at}").into_bytes()
}

fn is_line_break(byte: u8) -> bool {
    byte == b'\r' || byte == b'\n'
}

/// Packs digits of `width` bits into bytes. Like Go, it does not mind what the last bits are.
fn pack(digits: &[u8], width: u32) -> Vec<u8> {
    let (mut bits, mut count) = (0u32, 0);
    let bytes = digits.iter().filter_map(|&digit| {
        (bits, count) = (bits << width | u32::from(digit), count + width);
        count = count.checked_sub(8)?;
        Some((bits >> count) as u8)
    });
    bytes.collect()
}

/// The bytes, or the offset that Go blames. Line breaks are skipped.
pub fn decode_base64(text: &[u8]) -> Result<Vec<u8>, usize> {
    if let Ok(bytes) = BASE64_STANDARD.decode(text) {
        return Ok(bytes);
    }
    // Certificates and keys come in lines.
    let mut joined = text.to_vec();
    joined.retain(|&byte| !is_line_break(byte));
    if let Ok(bytes) = BASE64_STANDARD.decode(joined) {
        return Ok(bytes);
    }
    let digit = |byte: u8| match byte {
        b'A'..=b'Z' => Some(byte - b'A'),
        b'a'..=b'z' => Some(byte - b'a' + 26),
        b'0'..=b'9' => Some(byte - b'0' + 52),
        b'+' => Some(62),
        b'/' => Some(63),
        _ => None,
    };
    let mut rest = text.iter().copied().enumerate().filter(|&(_, byte)| !is_line_break(byte)).peekable();
    let mut digits = Vec::new();
    while let Some(value) = rest.peek().and_then(|&(_, byte)| digit(byte)) {
        digits.push(value);
        rest.next();
    }
    match (digits.len() % 4, rest.next()) {
        (0, None) | (3, Some((_, b'='))) => {}
        (odd, None) => return Err(text.len() - odd),
        (2, Some((_, b'='))) => match rest.next() {
            Some((_, b'=')) => {}
            Some((at, _)) => return Err(at - 1),
            None => return Err(text.len()),
        },
        (_, Some((at, _))) => return Err(at),
    }
    rest.next().map_or_else(|| Ok(pack(&digits, 6)), |(at, _)| Err(at))
}

/// As [`decode_base64`], but offsets do not count line breaks, and a little may follow the padding.
fn decode_base32(text: &[u8]) -> Result<Vec<u8>, usize> {
    // The crate would also take padding in the middle.
    if !text[..text.len().saturating_sub(8)].contains(&b'=')
        && let Ok(bytes) = BASE32.decode(text)
    {
        return Ok(bytes);
    }
    let text: Vec<u8> = text.iter().copied().filter(|&byte| !is_line_break(byte)).collect();
    let digit = |&byte: &u8| match byte {
        b'A'..=b'Z' => Some(byte - b'A'),
        b'2'..=b'7' => Some(byte - b'2' + 26),
        _ => None,
    };
    let digits: Vec<u8> = text.iter().map_while(digit).collect();
    let (end, odd) = (digits.len(), digits.len() % 8);
    match &text[end..] {
        [] if odd == 0 => {}
        [] => return Err(end - odd),
        tail @ [b'=', ..] if odd >= 2 && tail.len() <= 8 => {
            let padding = tail.get(..8 - odd).ok_or(text.len())?;
            if let Some(stray) = padding.iter().position(|&byte| byte != b'=') {
                return Err(end + stray - 1);
            } else if odd == 3 || odd == 6 {
                return Err(end);
            }
        }
        _ => return Err(end),
    }
    Ok(pack(&digits, 5))
}

fn checksum<D: Digest>(cx: &Context<'_>, text: Str<'_>) -> Result<String> {
    cx.spend(text.len() as u64 / 64)?;
    Ok(HEXLOWER.encode(&D::digest(text)))
}

fn adler32sum(cx: &Context<'_>, text: Str<'_>) -> Result<String> {
    const MODULUS: u64 = 65_521;
    cx.spend(text.len() as u64 / 64)?;
    let (mut sum, mut sum_of_sums) = (1, 0);
    for chunk in text.chunks(1 << 20) {
        for &byte in chunk {
            sum += u64::from(byte);
            sum_of_sums += sum;
        }
        (sum, sum_of_sums) = (sum % MODULUS, sum_of_sums % MODULUS);
    }
    Ok((sum_of_sums << 16 | sum).to_string())
}
