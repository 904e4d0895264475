//! Digests of inputs. Every part is framed, so that two different inputs never give the same bytes.

use std::fs::File;
use std::io::{self, BufRead, BufReader};
use std::path::Path;

use chartproof_gocompat::Data;
use sha2::{Digest as _, Sha256};

#[derive(Clone, Default)]
pub(crate) struct Digest(Sha256);

impl Digest {
    pub fn bytes(mut self, bytes: impl AsRef<[u8]>) -> Self {
        self.frame(b's', bytes.as_ref());
        self
    }

    pub fn data(mut self, data: &Data) -> Self {
        self.walk(data);
        self
    }

    pub fn finish(self) -> [u8; 32] {
        self.0.finalize().into()
    }

    pub fn hex(self) -> String {
        let digits = self.finish().into_iter().flat_map(|byte| [byte >> 4, byte & 15]);
        digits.filter_map(|digit| char::from_digit(digit.into(), 16)).collect()
    }

    fn frame(&mut self, tag: u8, bytes: &[u8]) {
        self.0.update([tag]);
        self.0.update((bytes.len() as u64).to_le_bytes());
        self.0.update(bytes);
    }

    fn walk(&mut self, data: &Data) {
        match data {
            Data::Null => self.frame(b'0', &[]),
            Data::Bool(flag) => self.frame(b'b', &[u8::from(*flag)]),
            Data::Int(number) => self.frame(b'i', &number.to_le_bytes()),
            Data::Float(number) => self.frame(b'f', &number.to_le_bytes()),
            Data::Str(text) => self.frame(b's', text.as_bytes()),
            Data::RawStr(bytes) => self.frame(b's', bytes),
            Data::List(items) => {
                self.frame(b'l', &(items.len() as u64).to_le_bytes());
                items.iter().for_each(|item| self.walk(item));
            }
            Data::Map(map) => {
                self.frame(b'm', &(map.len() as u64).to_le_bytes());
                for (key, value) in map.iter() {
                    self.frame(b'k', key.as_bytes());
                    self.walk(value);
                }
            }
        }
    }
}

/// The digest of a file of any size.
pub fn file_digest(path: &Path) -> io::Result<String> {
    let (mut file, mut digest) = (BufReader::with_capacity(1 << 18, File::open(path)?), Digest::default());
    while let block @ [_, ..] = file.fill_buf()? {
        digest.0.update(block);
        let length = block.len();
        file.consume(length);
    }
    Ok(digest.hex())
}

/// Tells texts apart by where they are in memory, which spares a pass over megabytes. It holds while they are alive.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(crate) struct Address {
    start: usize,
    length: usize,
}

impl Address {
    pub fn of(text: &[u8]) -> Address {
        Address { start: text.as_ptr().addr(), length: text.len() }
    }
}
