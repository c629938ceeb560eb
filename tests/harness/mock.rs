//! A small HTTP server on loopback, to stand in for another service.

use std::io::{BufRead, BufReader, Read, Write};
use std::net::TcpListener;

pub struct Asked {
    pub path: String,
    /// In lower case.
    pub head: String,
    pub body: Vec<u8>,
}

/// Gives its URL. `answer` gives the status with any more header lines, and the body.
pub fn mock(answer: impl Fn(&str, Asked) -> (String, Vec<u8>) + Send + Sync + 'static) -> String {
    let listener = TcpListener::bind("127.0.0.1:0").unwrap();
    let url = format!("http://{}", listener.local_addr().unwrap());
    let (own, answer) = (url.clone(), std::sync::Arc::new(answer));
    std::thread::spawn(move || {
        for stream in listener.incoming().flatten() {
            let (own, answer) = (own.clone(), answer.clone());
            std::thread::spawn(move || {
                let (mut reader, mut head) = (BufReader::new(&stream), String::new());
                while reader.read_line(&mut head).ok()? > 2 {}
                let (path, head) = (head.split(' ').nth(1)?.to_owned(), head.to_lowercase());
                let length = head.lines().find_map(|line| line.strip_prefix("content-length: ")?.parse().ok());
                let mut body = vec![0; length.unwrap_or(0)];
                reader.read_exact(&mut body).ok()?;
                let (status, body) = answer(&own, Asked { path, head, body });
                let length = if status.contains("Content-Length") {
                    String::new()
                } else {
                    format!("Content-Length: {}\r\n", body.len())
                };
                (&stream)
                    .write_all(
                        &[format!("HTTP/1.1 {status}\r\n{length}Connection: close\r\n\r\n").into_bytes(), body]
                            .concat(),
                    )
                    .ok()
            });
        }
    });
    url
}
