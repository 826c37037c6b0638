use std::io::{self, Read, Write};
use std::net::{Shutdown, TcpListener, TcpStream};
use std::thread;
use std::time::Duration;

use plan_test_hosts::Proxy;

fn proxied_server() -> (Proxy, TcpListener) {
    let server = TcpListener::bind("127.0.0.1:0").unwrap();
    (Proxy::start(server.local_addr().unwrap().port()), server)
}

fn connect(proxy: &Proxy, server: &TcpListener) -> (TcpStream, TcpStream) {
    (TcpStream::connect(("127.0.0.1", proxy.port())).unwrap(), server.accept().unwrap().0)
}

/// All that arrives until the connection is closed or reset.
fn rest(mut stream: &TcpStream) -> Vec<u8> {
    let mut bytes = Vec::new();
    let _ = stream.read_to_end(&mut bytes);
    bytes
}

#[test]
fn delayed_bytes_arrive_whole_and_in_order() {
    let (proxy, server) = proxied_server();
    proxy.set_delay(Duration::from_millis(5));
    let (mut client, echo) = connect(&proxy, &server);
    thread::spawn(move || io::copy(&mut &echo, &mut &echo));
    let sent: Vec<u8> = (0..250_000u32).flat_map(u32::to_le_bytes).collect();
    client.write_all(&sent).unwrap();
    client.shutdown(Shutdown::Write).unwrap();
    assert!(rest(&client) == sent);
    assert_eq!(proxy.client_bytes(), 1_000_000);
}

#[test]
fn a_cut_closes_both_ends_and_loses_what_the_delay_held() {
    let (proxy, server) = proxied_server();
    let (mut client, mut accepted) = connect(&proxy, &server);
    client.write_all(b"a").unwrap();
    accepted.read_exact(&mut [0]).unwrap();
    proxy.set_delay(Duration::from_secs(3600));
    client.write_all(b"b").unwrap();
    crate::support::eventually("the proxy took both bytes", || proxy.client_bytes() == 2);
    proxy.cut();
    assert_eq!((rest(&client), rest(&accepted)), (vec![], vec![]));
}

#[test]
fn each_later_connection_is_cut_at_the_exact_byte() {
    let (proxy, server) = proxied_server();
    for (limit, expected) in [(Some(3), "abc"), (Some(3), "abc"), (Some(0), ""), (None, "abcdef")] {
        proxy.cut_after(limit);
        let (mut client, accepted) = connect(&proxy, &server);
        let _ = client.write_all(b"abcdef");
        drop(client);
        assert_eq!(rest(&accepted), expected.as_bytes());
    }
}
