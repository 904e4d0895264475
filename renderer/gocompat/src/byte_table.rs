//! What each byte is written as, for a text so long that working that out once for all 256 bytes pays.

/// The longest form that a table holds.
const WIDTH: usize = 16;

/// The form of each byte, padded to one width, with its length.
pub struct ByteTable(Vec<([u8; WIDTH], usize)>);

impl ByteTable {
    /// `forms` are those of the bytes from 0 to 255. There is no table if one is too long.
    pub fn new(forms: impl IntoIterator<Item = Vec<u8>>) -> Option<Self> {
        let mut table = Vec::with_capacity(256);
        for form in forms {
            let mut padded = [0; WIDTH];
            padded.get_mut(..form.len())?.copy_from_slice(&form);
            table.push((padded, form.len()));
        }
        Some(ByteTable(table))
    }

    /// Appends the form of `byte`.
    #[inline]
    pub fn write(&self, out: &mut Vec<u8>, byte: u8) {
        let (padded, length) = &self.0[usize::from(byte)];
        let end = out.len() + length;
        // A copy of a fixed size is one instruction, where one of the exact size would be a call.
        out.extend_from_slice(padded);
        out.truncate(end);
    }
}
