//! Random strings, numbers and identifiers.

use chartproof_gocompat::utf8;
use data_encoding::HEXLOWER;

use super::encoding::b64enc;
use crate::call::functions;
use crate::context::Context;
use crate::error::{Fault, Result};
use crate::heap::{Str, Value};

functions! {
    pub fn lookup {
        "randAlphaNum" => |cx, count| characters(cx, "randAlphaNum", count, u8::is_ascii_alphanumeric),
        "randAlpha" => |cx, count| characters(cx, "randAlpha", count, u8::is_ascii_alphabetic),
        "randNumeric" => |cx, count| characters(cx, "randNumeric", count, u8::is_ascii_digit),
        "randAscii" => |cx, count| characters(cx, "randAscii", count, |_| true),
        "randBytes" => rand_bytes,
        "randInt" => rand_int,
        "shuffle" => shuffle,
        "uuidv4" => uuidv4,
    }
}

/// `count` of the printable ASCII characters that are `wanted`.
fn characters(cx: &Context<'_>, function: &str, count: isize, wanted: fn(&u8) -> bool) -> Result<Vec<u8>> {
    let mut random = cx.random(function, &[Value::Int(count as i64)])?;
    let count = count.max(0).unsigned_abs();
    cx.heap.check_string(count)?;
    let alphabet: Vec<u8> = (b' '..=b'~').filter(wanted).collect();
    // Bytes from here up would favour the start of the alphabet.
    let fair = 256 - 256 % alphabet.len();
    let mut text = Vec::with_capacity(count);
    let mut block = [0; 256];
    while text.len() < count {
        cx.spend(32)?;
        random.fill(&mut block)?;
        let drawn = block.iter().map(|&byte| usize::from(byte)).filter(|&number| number < fair);
        text.extend(drawn.map(|number| alphabet[number % alphabet.len()]).take(count - text.len()));
    }
    Ok(text)
}

fn rand_bytes<'h>(cx: &Context<'h>, count: isize) -> Result<Str<'h>> {
    let len = usize::try_from(count).map_err(|_| Fault::new("the count is negative"))?;
    cx.heap.check_string(len.div_ceil(3) * 4)?;
    cx.spend(len as u64 / 8)?;
    let mut bytes = vec![0; len];
    cx.random("randBytes", &[Value::Int(count as i64)])?.fill(&mut bytes)?;
    b64enc(cx, &bytes)
}

fn rand_int(cx: &Context<'_>, min: isize, max: isize) -> Result<isize> {
    let span = max.wrapping_sub(min);
    if span <= 0 {
        return Err(Fault::new("the upper bound must be above the lower"));
    }
    let mut random = cx.random("randInt", &[Value::Int(min as i64), Value::Int(max as i64)])?;
    Ok(min.wrapping_add(random.below(span as u64)? as isize))
}

fn shuffle<'h>(cx: &Context<'h>, text: Str<'h>) -> Result<Vec<u8>> {
    let mut random = cx.random("shuffle", &[Value::Str(text)])?;
    cx.spend(utf8::count(text) as u64)?;
    if text.is_ascii() {
        let mut bytes = text.to_vec();
        return random.shuffle(&mut bytes).map(|()| bytes);
    }
    let mut runes: Vec<char> = utf8::lossy(text).chars().collect();
    random.shuffle(&mut runes).map(|()| String::from_iter(runes).into_bytes())
}

fn uuidv4(cx: &Context<'_>) -> Result<String> {
    let mut bytes = [0; 16];
    cx.random("uuidv4", &[])?.fill(&mut bytes)?;
    bytes[6] = bytes[6] & 0x0F | 0x40;
    bytes[8] = bytes[8] & 0x3F | 0x80;
    Ok([0..4, 4..6, 6..8, 8..10, 10..16].map(|group| HEXLOWER.encode(&bytes[group])).join("-"))
}
