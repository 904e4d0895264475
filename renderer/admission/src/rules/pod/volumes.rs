//! A pod's volumes, and the sources that persistent volumes share with them.

use foldhash::HashMap;

use super::{environment, resources};
use crate::field::{Field, distinct};
use crate::rules::{metadata, storage};
use crate::syntax::Syntax;

/// By name, whether the volume is backed by a claim.
pub type Volumes<'a> = HashMap<&'a str, bool>;

/// The fields that each kind of source cannot do without.
const NEEDS: &[(&str, &[&str])] = &[
    ("awsElasticBlockStore", &["volumeID"]),
    ("azureDisk", &["diskName", "diskURI"]),
    ("azureFile", &["secretName", "shareName"]),
    ("cephfs", &["monitors"]),
    ("cinder", &["volumeID"]),
    ("configMap", &["name"]),
    ("csi", &["driver"]),
    ("flexVolume", &["driver"]),
    ("gcePersistentDisk", &["pdName"]),
    ("gitRepo", &["repository"]),
    ("glusterfs", &["endpoints", "path"]),
    ("hostPath", &["path"]),
    ("iscsi", &["targetPortal", "iqn"]),
    ("local", &["path"]),
    ("nfs", &["server", "path"]),
    ("persistentVolumeClaim", &["claimName"]),
    ("photonPersistentDisk", &["pdID"]),
    ("portworxVolume", &["volumeID"]),
    ("quobyte", &["registry", "volume"]),
    ("rbd", &["monitors", "image"]),
    ("scaleIO", &["gateway", "system", "volumeName"]),
    ("secret", &["secretName"]),
    ("storageos", &["volumeName"]),
    ("vsphereVolume", &["volumePath"]),
];
const HOST_PATH_TYPES: &[&str] =
    &["DirectoryOrCreate", "Directory", "FileOrCreate", "File", "Socket", "CharDevice", "BlockDevice"];
const POD_FIELDS: &[&str] =
    &["metadata.name", "metadata.namespace", "metadata.uid", "metadata.labels", "metadata.annotations"];

/// A claim template takes the place of a volume of its name, which is then not looked at.
pub fn check<'a>(list: Field<'a>, claims: &[&'a str]) -> Volumes<'a> {
    let mut volumes: Volumes = claims.iter().map(|name| (*name, true)).collect();
    let own: Vec<Field> = list.items().filter(|it| !volumes.contains_key(it.at("name").text())).collect();
    distinct(own.iter().map(|volume| volume.at("name")));
    for volume in own {
        volume.at("name").required().is(Syntax::DnsLabel);
        let sources: Vec<&str> = volume.entries().map(|(key, _)| key).filter(|key| *key != "name").collect();
        volume.at_most_one_of(&sources);
        sources.iter().for_each(|kind| source(kind, volume.key(kind)));
        volumes
            .insert(volume.at("name").text(), volume.has("persistentVolumeClaim") || volume.has("ephemeral"));
    }
    volumes
}

/// Whether a security policy can name this kind. It has a spelling of its own for some.
pub fn is_source(kind: &str) -> bool {
    let others = ["cephFS", "downwardAPI", "emptyDir", "ephemeral", "fc", "flocker", "projected"];
    others.contains(&kind) || NEEDS.iter().any(|(name, _)| *name == kind)
}

pub fn source(kind: &str, source: Field) {
    if let Some((_, keys)) = NEEDS.iter().find(|(name, _)| *name == kind) {
        source.require(keys);
    }
    mode(source.at("defaultMode"));
    match kind {
        "configMap" | "secret" => source.at("items").items().for_each(key_to_path),
        "downwardAPI" => source.at("items").items().for_each(pod_file),
        "projected" => projected(source.at("sources")),
        "emptyDir" => resources::amount("", source.at("sizeLimit")),
        "hostPath" | "local" => {
            source.at("path").is(Syntax::ForwardPath);
            source.at("type").nonempty().one_of(HOST_PATH_TYPES);
        }
        "nfs" => {
            let path = source.at("path");
            path.refuse_if(!path.text_or("/").starts_with('/'), "this must be an absolute path");
        }
        "csi" => {
            storage::driver_name(source.at("driver").nonempty());
            source.at("nodePublishSecretRef").if_set(|secret| secret.require(&["name"]));
        }
        "ephemeral" if source.since(21) => source.at("volumeClaimTemplate").required().if_set(claim_template),
        "gitRepo" => source.at("directory").is(Syntax::RelativePath),
        "awsElasticBlockStore" | "gcePersistentDisk" => source.at("partition").within(0, 255),
        "fc" if source.at("targetWWNs").is_empty() == source.at("wwids").is_empty() => {
            source.refuse("this has either targetWWNs or wwids");
        }
        "iscsi" | "fc" => source.at("lun").within(0, 255),
        "azureDisk" => {
            source.at("cachingMode").one_of(&["None", "ReadOnly", "ReadWrite"]);
            source.at("kind").one_of(&["Shared", "Dedicated", "Managed"]);
        }
        _ => {}
    }
}

fn claim_template(template: Field) {
    metadata::labels_and_annotations(template.at("metadata"));
    for key in ["metadata.name", "metadata.generateName", "metadata.namespace", "metadata.finalizers"] {
        template.at(key).nonempty().forbidden("in the template of an ephemeral volume");
    }
    storage::claim(template);
}

fn mode(mode: Field) {
    if mode.int().is_some_and(|bits| !(0..=0o777).contains(&bits)) {
        mode.refuse("a file's mode is between 0 and 0777 in octal, which is 511 in decimal");
    }
}

fn file(item: Field) {
    let path = item.at("path").required();
    path.is(Syntax::RelativePath);
    path.refuse_if(
        path.text().starts_with("..") && Syntax::RelativePath.allows(path.text()),
        "this cannot start with '..'",
    );
    mode(item.at("mode"));
}

fn key_to_path(item: Field) {
    item.at("key").required();
    file(item);
}

fn pod_file(item: Field) {
    file(item);
    item.exactly_one_of(&["fieldRef", "resourceFieldRef"]);
    item.at("fieldRef").if_set(|reference| environment::pod_field(reference, POD_FIELDS));
    item.at("resourceFieldRef").if_set(|reference| {
        reference.at("containerName").required();
        environment::resource_field(reference);
    });
}

fn projected(sources: Field) {
    let mut paths = Vec::new();
    for source in sources.items() {
        source.at_most_one_of(&["configMap", "secret", "downwardAPI", "serviceAccountToken"]);
        for object in ["configMap", "secret"].map(|key| source.at(key)).into_iter().filter(|it| it.is_set()) {
            object.at("name").required();
            object.at("items").items().for_each(key_to_path);
        }
        source.at("downwardAPI.items").items().for_each(pod_file);
        source.at("serviceAccountToken").if_set(|token| {
            file(token);
            token.at("expirationSeconds").within(600, 1 << 32);
        });
        for key in ["configMap.items", "secret.items", "downwardAPI.items"] {
            paths.extend(source.at(key).items().map(|item| item.at("path")));
        }
    }
    distinct(paths.into_iter());
}
