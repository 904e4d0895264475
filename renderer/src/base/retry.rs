//! Sending a request again after a pause that doubles.

use std::time::Duration;

use tokio::time::{Instant, sleep};

use crate::Result;

pub(crate) struct Retry {
    pub most_retries: u32,
    pub first_pause: Duration,
    /// No pause lasts past this.
    pub deadline: Option<Instant>,
}

impl Retry {
    /// The outcome of the last attempt. `attempt` is told how many came before it and the usual pause after
    /// it, and gives its outcome with the pause before the next, if there should be one.
    pub async fn run<T>(
        &self,
        mut attempt: impl AsyncFnMut(u32, Duration) -> Result<(Result<T>, Option<Duration>)>,
    ) -> Result<T> {
        let mut retries = 0;
        loop {
            let (outcome, pause) = attempt(retries, self.first_pause * (1 << retries)).await?;
            let left =
                self.deadline.map_or(Duration::MAX, |end| end.saturating_duration_since(Instant::now()));
            match pause.filter(|pause| retries < self.most_retries && *pause < left) {
                Some(pause) => sleep(pause).await,
                None => return outcome,
            }
            retries += 1;
        }
    }
}
