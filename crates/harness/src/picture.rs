//! Pictures of four bytes a pixel, and their PNG files.

use std::fs::File;
use std::io::{self, BufReader};
use std::path::Path;

use png::{BitDepth, ColorType, Transformations};

use crate::scenario::MAX_BYTES;

#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) struct Picture {
    pub size: [u32; 2],
    pub pixels: Vec<[u8; 4]>,
}

impl Picture {
    pub fn read(path: &Path) -> io::Result<Self> {
        let mut decoder = png::Decoder::new(BufReader::new(File::open(path)?));
        decoder
            .set_transformations(Transformations::normalize_to_color8() | Transformations::ALPHA);
        let mut reader = decoder.read_info()?;
        let (width, height) = reader.info().size();
        let fits = u64::from(width) * u64::from(height) <= MAX_BYTES as u64 / 4;
        let Some(length) = reader.output_buffer_size().filter(|_| fits) else {
            let limit = MAX_BYTES >> 20;
            return Err(io::Error::other(format!(
                "{width} by {height} pixels pass the limit of {limit} MiB"
            )));
        };
        let mut bytes = vec![0; length];
        let samples = reader.next_frame(&mut bytes)?.color_type.samples();
        let pixels = bytes.chunks_exact(samples).map(|pixel| match *pixel {
            [red, green, blue, alpha] => [red, green, blue, alpha],
            [red, green, blue] => [red, green, blue, 255],
            [grey, alpha] => [grey, grey, grey, alpha],
            _ => [pixel[0], pixel[0], pixel[0], 255],
        });
        Ok(Self {
            size: [width, height],
            pixels: pixels.collect(),
        })
    }

    pub fn to_png(&self) -> io::Result<Vec<u8>> {
        let mut bytes = Vec::new();
        let mut encoder = png::Encoder::new(&mut bytes, self.size[0], self.size[1]);
        encoder.set_color(ColorType::Rgba);
        encoder.set_depth(BitDepth::Eight);
        let mut writer = encoder.write_header()?;
        writer.write_image_data(self.pixels.as_flattened())?;
        writer.finish()?;
        Ok(bytes)
    }
}
