//! `serve-hosts COUNT MILLISECONDS` starts quick hosts with that round trip, for the benchmark. It
//! prints a line for each, and holds them until stdin closes.

use std::io;
use std::time::Duration;

use plan_test_hosts::{Flavour, Proxy, Sshd, SshdOptions};

fn main() -> io::Result<()> {
    let numbers: Result<Vec<u64>, _> = std::env::args().skip(1).map(|word| word.parse()).collect();
    let Ok(&[count, round_trip]) = numbers.as_deref() else {
        return Err(io::Error::other("usage: serve-hosts COUNT MILLISECONDS"));
    };
    // Other tools upload by SFTP.
    let config = "Subsystem sftp /usr/lib/openssh/sftp-server".to_owned();
    let start = |_| {
        let sshd =
            Sshd::start_with(Flavour::Dash, SshdOptions { config: config.clone(), noise: None });
        let proxy = (round_trip > 0).then(|| Proxy::start(sshd.port()));
        proxy.iter().for_each(|proxy| proxy.set_delay(Duration::from_millis(round_trip) / 2));
        let port = proxy.as_ref().map_or(sshd.port(), Proxy::port);
        let [key, known_hosts, home] =
            [sshd.key(), sshd.known_hosts(), sshd.home()].map(|path| path.display());
        println!("{port}\t{}\t{key}\t{known_hosts}\t{home}", sshd.user());
        (sshd, proxy)
    };
    let _hosts: Vec<_> = (0..count).map(start).collect();
    io::copy(&mut io::stdin(), &mut io::sink()).map(drop)
}
