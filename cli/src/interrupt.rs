//! Ctrl-C and SIGTERM end the process as usual, but only after its temporary files are gone.

use chartproof::internal::{abandon_scratch, before_first_scratch};
use signal_hook::consts::{SIGINT, SIGTERM};
use signal_hook::iterator::Signals;
use signal_hook::low_level::emulate_default_handler;

pub fn clean_up_on_signal() {
    before_first_scratch(catch_signals);
}

fn catch_signals() {
    let Ok(mut signals) = Signals::new([SIGINT, SIGTERM]) else { return };
    std::thread::spawn(move || {
        if let Some(signal) = signals.forever().next() {
            abandon_scratch();
            // A shell tells from the way in which we die that its script was interrupted too.
            let _ = emulate_default_handler(signal);
        }
    });
}
