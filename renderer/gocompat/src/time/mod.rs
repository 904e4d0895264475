//! Go's `time`: instants, zones, layouts and durations.
//!
//! Zone rules come from `jiff`. The calendar is computed here, because charts reach years beyond
//! its 9999 by passing milliseconds for seconds.

mod duration;
mod layout;
mod parse;
mod zone;

pub use duration::{HOUR, MINUTE, SECOND, format_duration, parse_duration, round_duration};
pub use parse::ParseError;
pub use zone::Zone;

const DAY_SECONDS: i64 = 86_400;

/// The names of the months.
pub const MONTHS: [&str; 12] = [
    "January",
    "February",
    "March",
    "April",
    "May",
    "June",
    "July",
    "August",
    "September",
    "October",
    "November",
    "December",
];

/// The names of the days, from Sunday.
pub const WEEKDAYS: [&str; 7] =
    ["Sunday", "Monday", "Tuesday", "Wednesday", "Thursday", "Friday", "Saturday"];

/// An instant, and the zone that it is shown in.
#[derive(Clone, Debug)]
pub struct Time {
    /// Seconds since 1970.
    pub seconds: i64,
    /// Below one second.
    pub nanos: u32,
    /// Where its clock is read.
    pub zone: Zone,
}

/// What a calendar and a clock show. Months and days count from 1.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Civil {
    /// The year; 0 is the one before 1.
    pub year: i64,
    /// The month.
    pub month: i64,
    /// The day of the month.
    pub day: i64,
    /// The hour.
    pub hour: i64,
    /// The minute.
    pub minute: i64,
    /// The second.
    pub second: i64,
}

/// Days from 1970 to the first of a month, which may lie outside 1 to 12.
fn first_of_month(year: i64, month: i64) -> i64 {
    // Years that start in March have their leap day last.
    let months = month.wrapping_sub(3);
    let (year, month) = (year.wrapping_add(months.div_euclid(12)), months.rem_euclid(12));
    let leap_days = year.div_euclid(4) - year.div_euclid(100) + year.div_euclid(400);
    year.wrapping_mul(365).wrapping_add(leap_days + (153 * month + 2) / 5 - 719_468)
}

impl Civil {
    fn at(seconds: i64) -> Civil {
        let (days, clock) = (seconds.div_euclid(DAY_SECONDS), seconds.rem_euclid(DAY_SECONDS));
        // 400 years have 4,800 months and 146,097 days. The guess is too high by three months at most.
        let mut months = (days * 4800).div_euclid(146_097) + 2;
        while first_of_month(1970, months + 1) > days {
            months -= 1;
        }
        Civil {
            year: 1970 + months.div_euclid(12),
            month: months.rem_euclid(12) + 1,
            day: days - first_of_month(1970, months + 1) + 1,
            hour: clock / 3600,
            minute: clock / 60 % 60,
            second: clock % 60,
        }
    }

    fn days(self) -> i64 {
        first_of_month(self.year, self.month).wrapping_add(self.day).wrapping_sub(1)
    }

    /// Seconds since 1970, if this were UTC.
    fn seconds(self) -> i64 {
        self.days().wrapping_mul(DAY_SECONDS).wrapping_add(self.hour * 3600 + self.minute * 60 + self.second)
    }

    /// The day of the week; Sunday is 0.
    pub fn weekday(self) -> i64 {
        (self.days() + 4).rem_euclid(7)
    }

    /// The day of the year, from 1.
    pub fn year_day(self) -> i64 {
        self.days() - first_of_month(self.year, 1) + 1
    }
}

impl Time {
    /// Go's zero value: the first instant of the year 1.
    pub const ZERO: Time = Time { seconds: -62_135_596_800, nanos: 0, zone: Zone::Utc };

    /// `time.Date`: fields beyond their range carry over.
    pub fn from_civil(civil: Civil, nanos: u32, zone: Zone) -> Time {
        let wall = civil.seconds();
        let guess = wall.wrapping_sub(zone.offset_at(wall).into());
        Time { seconds: wall.wrapping_sub(zone.offset_at(guess).into()), nanos, zone }
    }

    /// What the zone's calendar and clock show.
    pub fn civil(&self) -> Civil {
        Civil::at(self.seconds.wrapping_add(self.zone.offset_at(self.seconds).into()))
    }

    /// Nanoseconds since 1970.
    pub fn total_nanos(&self) -> i128 {
        i128::from(self.seconds) * i128::from(SECOND) + i128::from(self.nanos)
    }

    /// `Time.Add`.
    pub fn plus(self, duration: i64) -> Time {
        let nanos = i64::from(self.nanos) + duration.rem_euclid(SECOND);
        let seconds = self.seconds.wrapping_add(duration.div_euclid(SECOND) + nanos / SECOND);
        Time { seconds, nanos: (nanos % SECOND) as u32, ..self }
    }

    /// `Time.Sub`, which saturates.
    pub fn since(&self, earlier: &Time) -> i64 {
        (self.total_nanos() - earlier.total_nanos()).clamp(i64::MIN.into(), i64::MAX.into()) as i64
    }
}
