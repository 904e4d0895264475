//! PEM blocks, real and stand-in.

use base64::Engine;
use base64::prelude::BASE64_STANDARD;

use crate::context::Context;
use crate::entropy::Random;
use crate::error::Result;
use crate::functions::encoding::decode_base64;

/// What a stand-in starts with. No DER structure does.
const STAND_IN: &[u8] = b"stand-in, not for use. ";

pub struct Block {
    pub label: String,
    pub bytes: Vec<u8>,
}

impl Block {
    /// The first well-formed block. As in Go, any text may stand around it, and headers are skipped.
    pub fn find(text: &[u8]) -> Option<Block> {
        let mut open: Option<(&[u8], Vec<u8>)> = None;
        for line in text.split(|&byte| byte == b'\n').map(<[u8]>::trim_ascii_end) {
            let label_after = |start: &[u8]| line.strip_prefix(start)?.strip_suffix(b"-----");
            if let Some(label) = label_after(b"-----BEGIN ") {
                open = Some((label, Vec::new()));
            } else if let Some(end) = label_after(b"-----END ") {
                if let Some((label, body)) = open.take().filter(|(label, _)| *label == end)
                    && let Ok(bytes) = decode_base64(&body)
                {
                    return Some(Block { label: String::from_utf8_lossy(label).into_owned(), bytes });
                }
            } else if let Some((_, body)) =
                open.as_mut().filter(|(_, body)| !body.is_empty() || !line.contains(&b':'))
            {
                body.extend(line.iter().filter(|byte| !matches!(byte, b' ' | b'\t')));
            }
        }
        None
    }

    /// Whether this is a stand-in, in a render that takes those.
    pub fn is_stand_in(&self, cx: &Context<'_>) -> bool {
        cx.is_seeded() && self.bytes.starts_with(STAND_IN)
    }
}

pub fn encode(label: &str, bytes: &[u8]) -> String {
    let mut text = format!("-----BEGIN {label}-----\n");
    for line in bytes.chunks(48) {
        BASE64_STANDARD.encode_string(line, &mut text);
        text.push('\n');
    }
    text + "-----END " + label + "-----\n"
}

/// A block of `len` bytes that has the look of a key or a certificate, and that no program can use.
pub fn stand_in(random: &mut Random, label: &str, len: usize) -> Result<String> {
    let mut bytes = STAND_IN.to_vec();
    bytes.resize(len, 0);
    random.fill(&mut bytes[STAND_IN.len()..])?;
    Ok(encode(label, &bytes))
}
