//! Spends its time in a named thread.
use std::sync::atomic::{AtomicU64, Ordering};

static TOTAL: AtomicU64 = AtomicU64::new(0);

#[inline(never)]
fn count(limit: u64) {
    while TOTAL.fetch_add(1, Ordering::SeqCst) < limit {}
}

fn main() {
    let builder = std::thread::Builder::new().name("counter".into());
    builder.spawn(|| count(60_000_000)).unwrap().join().unwrap();
    println!("done");
}
