//! From a path to text: decompression and decoding.

use std::fs::File;
use std::io::{self, BufRead, BufReader, Cursor, Read};
use std::path::{Path, PathBuf};

use bytes::Bytes;
use encoding_rs::{Decoder, DecoderResult, Encoding, UTF_8};
use quick_xml::events::Event;

use super::{Growth, MAX_ROW_BYTES, decompress};
use crate::message::{message, setting};
use crate::text::quoted;
use crate::{Error, Location, ReadOptions, Result};

const COMPRESSED: [&str; 6] = ["gz", "bgz", "bz2", "xz", "zst", "zstd"];

/// A file's name in lower case, as stem and extension, without the extension of its compression.
pub(super) fn stem_and_extension(path: &Path) -> (String, String) {
    let name = path.file_name().unwrap_or_default().to_string_lossy().to_lowercase();
    let name = name.rsplit_once('.').filter(|(_, last)| COMPRESSED.contains(last)).map_or(&*name, |(rest, _)| rest);
    let (stem, extension) = name.rsplit_once('.').unwrap_or((name, ""));
    (stem.to_owned(), extension.to_owned())
}

pub(super) fn is_archive(path: &Path) -> bool {
    matches!(&*stem_and_extension(path).1, "tar" | "tgz" | "zip") && path.is_file()
}

/// The decompressed bytes of a file or of standard input.
pub(super) struct Source {
    pub path: PathBuf,
    pub bytes: Box<dyn BufRead + Send>,
    pub compression: Option<&'static str>,
    /// The first bytes, which `bytes` also yields.
    pub magic: Vec<u8>,
}

pub(super) type Stream = Box<dyn Read + Send>;

fn peek(mut stream: Stream) -> io::Result<(Vec<u8>, Stream)> {
    let mut magic = Vec::new();
    stream.by_ref().take(512).read_to_end(&mut magic)?;
    Ok((magic.clone(), Box::new(Cursor::new(magic).chain(stream))))
}

impl Source {
    pub fn open(path: &Path, options: &ReadOptions) -> Result<Self> {
        Self::try_open(path, options).map_err(Error::reading(path))
    }

    /// All of the bytes, for a format that cannot be read from start to end.
    pub fn whole(mut self) -> Result<Bytes> {
        let mut bytes = Vec::new();
        let mut growth = Growth::default();
        while self.bytes.by_ref().take(1 << 20).read_to_end(&mut bytes).map_err(Error::reading(&self.path))? > 0 {
            growth.grow_to(&self.path, bytes.len())?;
        }
        Ok(bytes.into())
    }

    /// The encoding that an XML file names in its first line.
    fn declared_encoding(&self) -> Option<&'static Encoding> {
        let mut reader = quick_xml::Reader::from_reader(&self.magic[..]);
        let Ok(Event::Decl(declaration)) = reader.read_event() else { return None };
        // A declaration that could be read as ASCII is not in UTF-16, whatever it says.
        Some(Encoding::for_label_no_replacement(declaration.encoding()?.ok()?.as_bytes())?.output_encoding())
    }

    fn try_open(path: &Path, options: &ReadOptions) -> io::Result<Self> {
        let stream: Stream = match options.files.get(path) {
            Some(bytes) => Box::new(Cursor::new(bytes.clone())),
            None if path == Path::new("-") => Box::new(io::stdin()),
            None => Box::new(File::open(path)?),
        };
        let (magic, stream) = peek(stream)?;
        // Parallel compressors write several streams into one file, so every decoder must go on after the first.
        let (compression, stream): (_, Stream) = match magic[..] {
            [0x1f, 0x8b, ..] => (Some("gzip"), Box::new(flate2::read::MultiGzDecoder::new(stream))),
            [b'B', b'Z', b'h', _, b'1', b'A', b'Y', b'&', ..] | [b'B', b'Z', b'h', _, 0x17, ..] => {
                (Some("bzip2"), decompress::bzip2(stream)?)
            }
            [0xfd, b'7', b'z', ..] => (Some("xz"), decompress::xz(stream)?),
            [0x28, 0xb5, 0x2f, 0xfd, ..] | [0x50, 0x2a, 0x4d, 0x18, ..] => (Some("zstd"), decompress::zstd(stream)?),
            _ => (None, stream),
        };
        let (magic, stream) = peek(stream)?;
        Ok(Self {
            path: path.to_owned(),
            bytes: Box::new(BufReader::with_capacity(1 << 16, stream)),
            compression,
            magic,
        })
    }
}

/// A window on decoded text that always reaches past the longest allowed row, so parsers never see half of one.
pub(super) struct Text {
    source: Source,
    decoder: Decoder,
    window: String,
    start: usize,
    ended: bool,
    /// The line at which [`rest`](Self::rest) starts.
    pub line: u64,
}

impl Text {
    pub fn new(source: Source, encoding: Option<&str>) -> Result<Self> {
        let unknown =
            |label| Error::Invalid(message!("unknown encoding ", quoted(label), "; try windows-1252 or utf-16le"));
        let encoding = encoding.map_or(Ok(source.declared_encoding().unwrap_or(UTF_8)), |label| {
            let known = |label: &str| Encoding::for_label_no_replacement(label.as_bytes());
            known(label).or_else(|| known(&label.replace('-', ""))).ok_or_else(|| unknown(label))
        })?;
        let window = String::with_capacity(4 * MAX_ROW_BYTES);
        let mut text = Self { source, decoder: encoding.new_decoder(), window, start: 0, ended: false, line: 1 };
        text.refill()?;
        Ok(text)
    }

    pub fn path(&self) -> &Path {
        &self.source.path
    }

    pub fn location(&self) -> Location {
        Location::line(self.path(), self.line)
    }

    /// A format's name, followed by the encoding and the compression.
    pub fn describe(&self, format: &str) -> String {
        let compression = self.source.compression.map(|name| format!(", {name}")).unwrap_or_default();
        format!("{format}, {}{compression}", self.decoder.encoding().name())
    }

    /// The unread text: all of it, or more than a row can hold.
    #[inline]
    pub fn rest(&self) -> &str {
        &self.window[self.start..]
    }

    /// All of the unread text, for a format that is not read a row at a time.
    pub fn whole(mut self) -> Result<String> {
        let mut whole = String::new();
        let mut growth = Growth::default();
        while !self.rest().is_empty() {
            growth.grow_by(self.path(), self.rest().len())?;
            whole.push_str(self.rest());
            self.advance(self.rest().len(), line_breaks(self.rest()))?;
        }
        Ok(whole)
    }

    /// Moves past one row, which must be within the limit.
    #[inline]
    pub fn pass_row(&mut self, bytes: usize, lines: u64) -> Result<()> {
        self.check_row(bytes)?;
        self.advance(bytes, lines)
    }

    #[inline]
    pub fn check_row(&self, bytes: usize) -> Result<()> {
        if bytes <= MAX_ROW_BYTES {
            return Ok(());
        }
        Err(self.location().error("the row is longer than the limit of 1 MiB; put each row on a line of its own"))
    }

    #[inline]
    pub fn advance(&mut self, bytes: usize, lines: u64) -> Result<()> {
        self.start += bytes;
        self.line += lines;
        if self.ended || self.window.len() - self.start > MAX_ROW_BYTES { Ok(()) } else { self.refill() }
    }

    fn refill(&mut self) -> Result<()> {
        self.window.drain(..self.start);
        self.start = 0;
        while !self.ended && self.window.len() < 3 * MAX_ROW_BYTES {
            let bytes = self.source.bytes.fill_buf().map_err(Error::reading(&self.source.path))?;
            self.ended = bytes.is_empty();
            let (outcome, read) =
                self.decoder.decode_to_string_without_replacement(bytes, &mut self.window, self.ended);
            self.source.bytes.consume(read);
            if let DecoderResult::Malformed(..) = outcome {
                let encoding = self.decoder.encoding().name();
                return Err(Location::line(self.path(), self.line + line_breaks(&self.window)).error(message!(
                    "the text is not valid {encoding}; pass its encoding, such as ",
                    setting("encoding").word("windows-1252"),
                    ", or save it as UTF-8"
                )));
            }
        }
        Ok(())
    }
}

/// How many lines end in a text, whether with LF, CRLF or CR.
pub(super) fn line_breaks(text: &str) -> u64 {
    let bytes = text.as_bytes();
    memchr::memchr2_iter(b'\n', b'\r', bytes).filter(|&at| !bytes[at..].starts_with(b"\r\n")).count() as u64
}

/// The length of a text's first line with its ending.
#[inline]
pub(super) fn line_length(text: &str) -> usize {
    let bytes = text.as_bytes();
    memchr::memchr2(b'\n', b'\r', bytes)
        .map_or(bytes.len(), |at| at + 1 + usize::from(bytes[at..].starts_with(b"\r\n")))
}
