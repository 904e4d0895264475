//! Starting a thread for a few milliseconds' work. It uses no pool, so it is safe under any lock.

use std::sync::mpsc;
use std::thread::{Builder, JoinHandle};

/// Runs `work` on a new thread, on another core than the caller's. `None` if there is no other, or no thread is
/// to be had.
pub fn spawn<T: Send + 'static>(work: impl FnOnce() -> T + Send + 'static) -> Option<JoinHandle<T>> {
    let others = system::other_cores()?;
    // It must not end before it is confined: glibc would then confine the caller.
    let (hold, held) = mpsc::sync_channel::<()>(0);
    let thread = Builder::new().spawn(move || (held.recv(), work()).1).ok()?;
    system::confine(&thread, &others);
    drop(hold);
    Some(thread)
}

/// In a virtual machine Linux may queue a new thread behind its parent and let an idle core sleep on, for longer
/// than a whole render takes. So the thread is told where to run.
#[cfg(all(target_os = "linux", target_env = "gnu"))]
#[allow(unsafe_code)]
mod system {
    use std::os::unix::thread::JoinHandleExt;
    use std::thread::JoinHandle;

    use libc::cpu_set_t;

    pub fn other_cores() -> Option<cpu_set_t> {
        // SAFETY: all zeros are an empty set, the calls are told its size, and the core is checked to be within it.
        unsafe {
            let mut cores: cpu_set_t = std::mem::zeroed();
            let own =
                usize::try_from(libc::sched_getcpu()).ok().filter(|&own| own < size_of_val(&cores) * 8)?;
            libc::sched_getaffinity(0, size_of_val(&cores), &raw mut cores);
            libc::CPU_CLR(own, &mut cores);
            (libc::CPU_COUNT(&cores) > 0).then_some(cores)
        }
    }

    pub fn confine<T>(thread: &JoinHandle<T>, cores: &cpu_set_t) {
        // SAFETY: the thread has not ended. A refusal changes nothing.
        unsafe { libc::pthread_setaffinity_np(thread.as_pthread_t(), size_of_val(cores), cores) };
    }
}

#[cfg(not(all(target_os = "linux", target_env = "gnu")))]
mod system {
    use std::num::NonZeroUsize;
    use std::thread::{JoinHandle, available_parallelism};

    pub fn other_cores() -> Option<NonZeroUsize> {
        NonZeroUsize::new(available_parallelism().ok()?.get() - 1)
    }

    pub fn confine<T>(_: &JoinHandle<T>, _: &NonZeroUsize) {}
}
