//! Time zones.

use std::path::Path;

use jiff::Timestamp;
use jiff::tz::TimeZone;

/// Where Unix systems keep their zones.
const ZONE_FOLDERS: [&str; 4] =
    ["/usr/share/zoneinfo", "/usr/share/lib/zoneinfo", "/usr/lib/locale/TZ", "/etc/zoneinfo"];

/// A `time.Location`.
#[derive(Clone, Debug)]
pub enum Zone {
    /// UTC.
    Utc,
    /// An abbreviation, which may be empty, and seconds east of UTC.
    Fixed(String, i32),
    /// A zone of the database under its name, or the local one as `Local`.
    Rules(String, TimeZone),
}

impl Zone {
    /// A zone of the system's database, such as `Europe/Paris`.
    pub fn load(name: &str) -> Option<Zone> {
        match name {
            "" | "UTC" => Some(Zone::Utc),
            _ => Some(Zone::Rules(name.to_owned(), named_rules(name)?)),
        }
    }

    /// The local zone: the one that `setting` names as `TZ` would, or else the machine's. Go takes
    /// UTC for one that it cannot find.
    pub fn local(setting: Option<&str>) -> Zone {
        let rules = match setting.map(|name| name.strip_prefix(':').unwrap_or(name)) {
            None if cfg!(unix) => read_rules(Path::new("/etc/localtime")),
            None => TimeZone::try_system().ok(),
            Some("" | "UTC") => None,
            Some(path) if path.starts_with('/') => read_rules(Path::new(path)),
            Some(name) => named_rules(name),
        };
        Zone::Rules("Local".to_owned(), rules.unwrap_or(TimeZone::UTC))
    }

    /// `Location.String`.
    pub fn name(&self) -> &str {
        match self {
            Zone::Utc => "UTC",
            Zone::Fixed(name, _) | Zone::Rules(name, _) => name,
        }
    }

    /// Seconds east of UTC at an instant.
    pub fn offset_at(&self, seconds: i64) -> i32 {
        match self {
            Zone::Utc => 0,
            Zone::Fixed(_, offset) => *offset,
            Zone::Rules(_, rules) => rules.to_offset(timestamp(seconds)).seconds(),
        }
    }

    /// Such as `CEST`.
    pub fn abbreviation_at(&self, seconds: i64) -> String {
        match self {
            Zone::Rules(_, rules) => rules.to_offset_info(timestamp(seconds)).abbreviation().to_owned(),
            _ => self.name().to_owned(),
        }
    }

    /// Whether daylight saving time is in force at an instant.
    pub fn is_dst_at(&self, seconds: i64) -> bool {
        matches!(self, Zone::Rules(_, rules) if rules.to_offset_info(timestamp(seconds)).dst().is_dst())
    }
}

/// The instant, or beyond `jiff`'s range one at the same point of the calendar's 400-year cycle.
fn timestamp(seconds: i64) -> Timestamp {
    const CYCLE: i64 = 146_097 * 86_400;
    Timestamp::from_second(seconds)
        .or_else(|_| Timestamp::from_second(seconds % CYCLE + seconds.signum() * CYCLE))
        .unwrap_or_default()
}

/// Reads the one file, as Go does. `jiff`'s own database would first list them all, and ignores case.
fn named_rules(name: &str) -> Option<TimeZone> {
    if name.contains("..") || name.starts_with(['/', '\\']) {
        None
    } else if cfg!(unix) {
        ZONE_FOLDERS.iter().find_map(|folder| read_rules(&Path::new(folder).join(name)))
    } else {
        TimeZone::get(name).ok()
    }
}

fn read_rules(path: &Path) -> Option<TimeZone> {
    path.metadata().ok().filter(|file| file.is_file() && file.len() < 1 << 20)?;
    TimeZone::tzif("", &std::fs::read(path).ok()?).ok()
}
