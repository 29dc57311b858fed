//! The commands and the HTTP API, used as a person or a program would use them.

mod api;
mod control;
mod guards;
mod health;
mod lab;
mod neighbours;
mod port;
mod refused;
mod reload;
mod report;
mod run;
mod setup;
mod strain;

use std::io::{Read, Write};
use std::net::{SocketAddr, TcpStream};
use std::path::Path;
use std::process::Command;

use serde_json::Value;
use testkit::{Cluster, Outcome, PATIENCE};

const BINARY: &str = env!("CARGO_BIN_EXE_hustings");

/// Members on loopback that have yet to start.
fn members(count: u32) -> Cluster {
    Cluster::on_loopback(BINARY, count)
}

/// Starts every member, and waits until the highest leads.
fn settle(cluster: &mut Cluster) {
    cluster.start_all();
    cluster.wait_until_settled(*cluster.ids().last().unwrap());
}

fn settled(count: u32) -> Cluster {
    let mut cluster = members(count);
    settle(&mut cluster);
    cluster
}

/// Runs a `hustings` command that should end by itself, in a folder.
fn hustings(folder: &Path, arguments: &[&str]) -> Outcome {
    testkit::run(
        Command::new("timeout").args(["20", BINARY]).current_dir(folder).args(arguments),
        "",
    )
}

#[track_caller]
fn assert_has(text: &str, parts: &[&str]) {
    for part in parts {
        assert!(text.contains(part), "{part:?} is not in:\n{text}");
    }
}

#[track_caller]
fn assert_fails(outcome: &Outcome, code: i32, parts: &[&str]) {
    assert_eq!(outcome.code, Some(code), "{outcome:?}");
    assert_has(&outcome.stderr, parts);
}

/// What one member reports as another's reason not to lead.
fn reason(cluster: &Cluster, reporter: u32, id: u32) -> Value {
    cluster.status(reporter)["members"][id as usize - 1]["reason"].clone()
}

/// Connects, and sends these very bytes.
fn send(to: SocketAddr, bytes: &str) -> TcpStream {
    let mut stream = TcpStream::connect(to).unwrap();
    stream.set_read_timeout(Some(PATIENCE)).unwrap();
    stream.write_all(bytes.as_bytes()).unwrap();
    stream
}

/// Sends an HTTP/1.0 request with these headers alone, and gives the status code and the answer.
fn ask(to: SocketAddr, line: &str, headers: &[&str]) -> (u16, String) {
    let headers = headers.iter().flat_map(|header| [header, "\r\n"]).collect::<String>();
    answer(send(to, &format!("{line} HTTP/1.0\r\n{headers}\r\n")))
}

fn answer(mut stream: TcpStream) -> (u16, String) {
    let mut bytes = Vec::new();
    // A server that refuses before it has read everything resets the connection after its answer.
    let _ = stream.read_to_end(&mut bytes);
    let text = String::from_utf8(bytes).unwrap();
    (text.split(' ').nth(1).and_then(|code| code.parse().ok()).unwrap_or(0), text)
}

/// Reads until `wanted` has come, and gives all that came.
#[track_caller]
fn read_until(stream: &mut TcpStream, wanted: &str) -> String {
    let (mut text, began) = (String::new(), std::time::Instant::now());
    while !text.contains(wanted) {
        let mut buffer = [0; 4096];
        let count = stream.read(&mut buffer).unwrap();
        assert!(count > 0 && began.elapsed() < PATIENCE, "{wanted:?} did not come in:\n{text}");
        text += &String::from_utf8_lossy(&buffer[..count]);
    }
    text
}
