//! How much room a chart takes in the record that Helm keeps of a release.

use std::io::{self, Write};

use base64::prelude::BASE64_STANDARD;
use base64::write::EncoderWriter;
use flate2::Compression;
use flate2::write::GzEncoder;

use super::Chart;

/// A chart with fewer bytes is measured sooner than a thread starts.
const WORTH_THREADS: usize = 1 << 20;

impl Chart {
    /// The files that the record holds, by name. It holds none of a subchart's.
    pub(crate) fn stored_files(&self) -> impl Iterator<Item = (&str, &[u8])> {
        let root = self.root();
        let files = root.templates.iter().chain(root.files.iter()).map(|file| (&*file.name, &*file.bytes));
        files.chain(self.file("values.schema.json").map(|text| ("values.schema.json", text)))
    }

    /// Writes those files as the record has them.
    pub(crate) fn write_stored(&self, mut record: impl Write) -> io::Result<()> {
        for (name, bytes) in self.stored_files() {
            write!(record, r#"{{"name":"{name}","data":""#)?;
            EncoderWriter::new(&mut record, &BASE64_STANDARD).write_all(bytes)?;
        }
        Ok(())
    }

    /// The length of that under the quickest gzip, which is no less than Helm's.
    pub(crate) fn quickly_packed_size(&self) -> usize {
        *self.0.quickly_packed.get_or_init(|| {
            let mut packed = GzEncoder::new(Vec::new(), Compression::fast());
            self.write_stored(&mut packed).and_then(|()| packed.finish()).map_or(usize::MAX, |it| it.len())
        })
    }

    /// Has the pool work out what a check asks of a large chart after its first render.
    pub(crate) fn measure_ahead(&self, is_to_be_stored: bool) {
        if self.size() >= WORTH_THREADS && self.0.digest.get().is_none() {
            let chart = self.clone();
            rayon::spawn(move || _ = (chart.digest(), is_to_be_stored.then(|| chart.quickly_packed_size())));
        }
    }
}
