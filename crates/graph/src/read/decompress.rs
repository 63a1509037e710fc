//! The compressions beside gzip. Each decoder goes on after the first of several streams.

use std::io;

use super::source::Stream;

pub(super) fn bzip2(stream: Stream) -> io::Result<Stream> {
    Ok(Box::new(bzip2::read::MultiBzDecoder::new(stream)))
}

pub(super) fn xz(stream: Stream) -> io::Result<Stream> {
    Ok(Box::new(liblzma::read::XzDecoder::new_multi_decoder(stream)))
}

pub(super) fn zstd(stream: Stream) -> io::Result<Stream> {
    Ok(Box::new(zstd::Decoder::new(stream)?))
}
