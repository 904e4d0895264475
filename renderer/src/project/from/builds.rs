//! What kustomize printed in earlier runs.
//!
//! That may hold Secrets. So each output is encrypted with a key that is made from all the files of its build, and
//! only someone who has those, and could run kustomize on them, can read it.

use std::path::PathBuf;
use std::sync::OnceLock;

use aws_lc_rs::aead::{AES_256_GCM_SIV, Aad, LessSafeKey, NONCE_LEN, Nonce, UnboundKey};

use super::kustomize;
use super::stage::Stage;
use crate::base::digest::Digest;
use crate::project::store::Store;
use crate::{Limits, Result};

#[derive(Debug)]
pub(in crate::project) struct Builds {
    store: Store,
    /// What the user's kustomize says of itself. Without that, nothing is stored.
    version: OnceLock<Option<Vec<u8>>>,
}

impl Builds {
    pub fn new(folder: PathBuf) -> Self {
        Builds { store: Store::new(folder, ""), version: OnceLock::new() }
    }

    /// What `print` gives for the `stage`. It is called unless that is stored.
    pub(super) fn get_or_print(
        &self,
        stage: &Stage,
        limits: &Limits,
        print: impl FnOnce() -> Result<Vec<u8>>,
    ) -> Result<Vec<u8>> {
        let Some(version) = self.version.get_or_init(|| kustomize::version(limits).ok()) else {
            return print();
        };
        let inputs = Digest::default().bytes(version).bytes(stage.digest());
        let name = inputs.clone().bytes("name").hex() + ".build";
        let key = UnboundKey::new(&AES_256_GCM_SIV, &inputs.bytes("key").finish());
        let key = LessSafeKey::new(key.expect("a digest is as long as a key"));
        if let Some(mut stored) = self.store.read(&name)
            && let Ok(printed) = key.open_in_place(nonce(), Aad::empty(), &mut stored)
        {
            return Ok(printed.to_vec());
        }
        let printed = print()?;
        let mut sealed = printed.clone();
        if key.seal_in_place_append_tag(nonce(), Aad::empty(), &mut sealed).is_ok() {
            self.store.write(&name, &sealed);
        }
        Ok(printed)
    }
}

/// A key serves for one output, and this cipher stays safe if it should ever serve for two.
fn nonce() -> Nonce {
    Nonce::assume_unique_for_key([0; NONCE_LEN])
}
