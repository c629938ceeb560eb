//! Messages between processes: a version, a length and a checksum, then bincode.
//!
//! bincode is unmaintained, so only this module calls it, and it never sees unchecked bytes.

use std::io::{self, Read, Write};

use bincode::config::{Config, standard};
use bincode::{Decode, Encode};

const VERSION: [u8; 4] = *b"ymw1";
const HEADER_BYTES: usize = 12;
/// Room for the largest file that the config allows.
const MAX_BYTES: usize = 1 << 30;

fn config() -> impl Config {
    standard().with_limit::<MAX_BYTES>()
}

fn invalid(problem: impl ToString) -> io::Error {
    io::Error::new(io::ErrorKind::InvalidData, problem.to_string())
}

pub(crate) fn write(to: &mut impl Write, message: &impl Encode) -> io::Result<()> {
    let mut frame = vec![0; HEADER_BYTES];
    let length = bincode::encode_into_std_write(message, &mut frame, config()).map_err(invalid)?;
    if length > MAX_BYTES {
        return Err(invalid("the frame is too large"));
    }
    let checksum = crc32fast::hash(&frame[HEADER_BYTES..]);
    frame[..HEADER_BYTES]
        .copy_from_slice([VERSION, (length as u32).to_le_bytes(), checksum.to_le_bytes()].as_flattened());
    to.write_all(&frame)
}

pub(crate) fn read<T: Decode<()>>(from: &mut impl Read) -> io::Result<T> {
    let mut header = [[0; 4]; 3];
    from.read_exact(header.as_flattened_mut())?;
    let [version, length, checksum] = header;
    let length = u32::from_le_bytes(length) as usize;
    if version != VERSION || length > MAX_BYTES {
        return Err(invalid("the frame is from another version of ymem"));
    }
    let mut body = vec![0; length];
    from.read_exact(&mut body)?;
    if crc32fast::hash(&body).to_le_bytes() != checksum {
        return Err(invalid("the frame is damaged"));
    }
    Ok(bincode::decode_from_slice(&body, config()).map_err(invalid)?.0)
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Each frame has a valid checksum, so that its random body reaches the decoder.
    /// `YMEM_FUZZ_SECONDS` makes the test run for longer.
    #[test]
    fn fuzzing_a_frame_never_panics() {
        use crate::protocol::{Request, Response};
        let seconds = std::env::var("YMEM_FUZZ_SECONDS").map_or(0, |text| text.parse().unwrap());
        let (started, mut rng, mut decoded) = (std::time::Instant::now(), fastrand::Rng::with_seed(1), 0);
        for _ in (0..).take_while(|&round| round < 5000 || started.elapsed().as_secs() < seconds) {
            let body: Vec<u8> =
                (0..rng.usize(..60)).map(|_| if rng.u8(..8) == 0 { rng.u8(..) } else { rng.u8(..5) }).collect();
            let frame = [
                [VERSION, (body.len() as u32).to_le_bytes(), crc32fast::hash(&body).to_le_bytes()].as_flattened(),
                &body,
            ]
            .concat();
            decoded += usize::from(read::<Request>(&mut &frame[..]).is_ok())
                + usize::from(read::<Response>(&mut &frame[..]).is_ok());
        }
        assert!(decoded > 500);
    }

    #[test]
    fn any_flipped_bit_or_cut_is_an_error() {
        let mut frame = Vec::new();
        write(&mut frame, &("名字".to_owned(), vec![7u8; 20])).unwrap();
        let read_back = |bytes: &[u8]| read::<(String, Vec<u8>)>(&mut &*bytes);
        assert_eq!(read_back(&frame).unwrap().0, "名字");
        for at in 0..frame.len() {
            let mut damaged = frame.clone();
            damaged[at] ^= 1;
            assert!(read_back(&damaged).is_err() && read_back(&frame[..at]).is_err());
        }
    }
}
